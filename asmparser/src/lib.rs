//! A parser for the GNU assembler's language that drives a Streamer.
