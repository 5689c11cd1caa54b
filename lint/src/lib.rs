//! Checks inline asm against what it declares.
