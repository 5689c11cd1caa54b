//! Symbols, expressions, instructions and the Streamer trait of the asmlens assembly parser.
