//! The assembly parser beside the real assemblers, and on bad input.

mod cpus;
mod errors;
mod hostile;
mod index;
mod language;
mod library;
mod oracle;
mod ordinary;
mod properties;
mod shortcuts;
mod syntax;
