//! What `asmlens link` needs of the machine, and how it reports.

mod machine;
mod report;

pub(crate) use self::machine::Machine;
pub(crate) use self::report::{json, print_repairs, print_warnings, write_hazards};
