//! The machinery of `asmlens lint`.
//!
//! | Step | Modules |
//! | --- | --- |
//! | Read the options and `asmlens.toml` | [`options`], [`config`] |
//! | List the files to check, and how each is compiled | [`work`] |
//! | Check them side by side, each by its language's module | [`session`], [`jobs`], [`c`], [`rust`], [`bitcode`] |
//! | Drop what is allowed, repeated or known already | [`allow`], [`results`], [`baseline`] |
//! | Mend, if asked to | [`fix`] |
//! | Print | [`mod@format`], [`summary`] |

mod allow;
mod assembly;
mod baseline;
mod bitcode;
mod c;
mod code;
mod config;
mod coverage;
mod fix;
pub(crate) mod format;
mod jobs;
mod options;
mod problem;
mod results;
mod rust;
mod scan;
mod session;
mod sources;
pub(crate) mod summary;
mod survey;
mod trust;
mod whole_file;
mod work;

pub(crate) use self::baseline::Baseline;
pub(crate) use self::code::Code;
pub(crate) use self::config::{Config, rule_named};
pub(crate) use self::fix::Fixer;
pub(crate) use self::options::Options;
pub(crate) use self::session::Session;
