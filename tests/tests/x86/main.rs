//! The x86 matcher, held against GNU as, and the effects that it leads to.

mod encodings;
mod oracle;
