//! How `asmlens link` reports: in messages, in JSON, and summed up over a build.

mod messages;
mod report;
mod summary;

pub(crate) use self::messages::{print_repairs, print_warnings, write_hazards};
pub(crate) use self::report::{Report, report_name};
pub(crate) use self::summary::summarise;
