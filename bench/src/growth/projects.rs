//! Projects of any size. Each function fills an empty folder, and gives the arguments of `lint`.

use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

const FAULTY_C: &str = r#"(long a, long b) { __asm__("mulq %1" : "+a"(a) : "r"(b)); return a; }"#;

/// Writes a file for each number, and gives their names.
fn files(folder: &Path, count: u32, end: &str, text: impl Fn(u32) -> String) -> io::Result<String> {
    let write = |index| {
        let name = format!("part{index}.{end}");
        fs::write(folder.join(&name), text(index)).map(|()| name + " ")
    };
    (0..count).map(write).collect()
}

fn lines(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        _ = writeln!(text, "{}", line(index));
        text
    })
}

pub(super) fn allow_comments(folder: &Path, count: u32) -> io::Result<String> {
    let line = |index| format!("/* asmlens: allow(missing-clobber) */ long f{index}{FAULTY_C}");
    files(folder, 1, "c", |_| lines(count, line))
}

pub(super) fn files_in_a_database(folder: &Path, count: u32) -> io::Result<String> {
    let entry = |index| {
        let separator = if index == 0 { '[' } else { ',' };
        format!(
            r#"{separator}{{"directory": ".", "file": "part{index}.s", "command": "gcc -c part{index}.s"}}"#
        )
    };
    fs::write(folder.join("compile_commands.json"), lines(count, entry) + "]")?;
    files(folder, count, "s", |_| "ret\n".into())
}

fn rust_module(index: u32) -> String {
    format!("pub unsafe fn f() {{ core::arch::asm!(\"add rax, {index}\") }}\n")
}

pub(super) fn loose_rust_files(folder: &Path, count: u32) -> io::Result<String> {
    files(folder, count, "rs", rust_module)
}

pub(super) fn rust_modules(folder: &Path, count: u32) -> io::Result<String> {
    fs::write(
        folder.join("Cargo.toml"),
        "[package]\nname = \"large\"\n[lib]\npath = \"lib.rs\"\n",
    )?;
    fs::write(folder.join("lib.rs"), lines(count, |index| format!("mod part{index};")))?;
    files(folder, count, "rs", rust_module)
}

pub(super) fn overrides(folder: &Path, count: u32) -> io::Result<String> {
    let table = |index| {
        format!("[[overrides]]\npaths = [\"part{index}.*\"]\nrules.executable-stack = \"off\"")
    };
    fs::write(folder.join("asmlens.toml"), lines(count, table))?;
    files(folder, count, "s", |_| "ret\n".into()).map(|_| String::new())
}

/// Files whose asm is found only by trying other macros.
pub(super) fn configurations(folder: &Path, count: u32) -> io::Result<String> {
    let arms = |_| lines(4, |arm| format!("#ifdef USE_{arm}\nlong f{arm}{FAULTY_C}\n#endif"));
    files(folder, count, "c", arms).map(|_| "--all-configurations".into())
}

pub(super) fn faulty_statements(folder: &Path, count: u32) -> io::Result<String> {
    let line = |index| format!("long f{index}{FAULTY_C}");
    files(folder, 1, "c", |_| lines(count, line)).map(|name| format!("--confirm {name} -- -O1"))
}

pub(super) fn faulty_copies(folder: &Path, count: u32) -> io::Result<String> {
    let calls = lines(count, |index| format!("p[{index}] = f(p[{index}], p[{index} + 1]);"));
    let text = format!("static inline long f{FAULTY_C}\nvoid all(volatile long *p) {{\n{calls}}}");
    files(folder, 1, "c", |_| text.clone()).map(|name| format!("--confirm {name} -- -O1"))
}
