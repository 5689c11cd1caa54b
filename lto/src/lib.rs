//! Symbol tables, preserve lists and link repairs for link-time optimisation with asm.
