//! How `asmlens link` reports.

mod report;

pub(crate) use self::report::{json, print_repairs, print_warnings, write_hazards};
