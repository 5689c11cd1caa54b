//! The x86 matcher, held against GNU as.

mod encodings;
mod oracle;
mod sizes;
