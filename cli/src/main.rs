//! The `asmlens` command.

fn main() {}
