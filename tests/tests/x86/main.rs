//! The x86 matcher, held against GNU as.

mod arch;
mod encodings;
mod oracle;
mod sizes;
