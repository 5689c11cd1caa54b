//! `asmlens server`, as an editor drives it.

mod actions;
mod completion;
mod diagnostics;
mod editor;
mod hover;
mod navigation;
mod neovim;
mod protocol;
mod rename;

use asmlens_tests::Scratch;

/// A function, on one line, with exactly one `missing-clobber`.
const FAULTY_C: &str = "void bad(void) { __asm__ volatile(\"movl $1, %%ebx\" :); }\n";
const FAULTY_RUST: &str = "pub fn bad() { unsafe { core::arch::asm!(\"xor ecx, ecx\") } }\n";

/// A folder whose files are checked for x86-64, and need no note about the stack.
fn project(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::default();
    scratch.write("asmlens.toml", CONFIGURATION);
    files.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
    scratch
}

const CONFIGURATION: &str =
    "targets = [\"x86_64-linux-gnu\"]\n[rules]\nexecutable-stack = \"off\"\n";
