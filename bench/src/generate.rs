//! The standard inputs: compiler output for C and C++, macros written by hand, and inline asm.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;

use crate::Result;
use crate::growth::inputs::rust_statements;
use crate::race::{Race, llvm_tool};

pub(crate) const X86_64: &str = "x86_64-linux-gnu";
const CROSS_TARGETS: [&str; 7] = [
    "aarch64-linux-gnu",
    "armv7-linux-gnueabihf",
    "riscv64-linux-gnu",
    "powerpc64le-linux-gnu",
    "s390x-linux-gnu",
    "loongarch64-linux-gnu",
    "mips64el-linux-gnuabi64",
];

/// How many functions the generated C program has.
const FUNCTIONS: u32 = 1_000;
/// How many files the generated library has, and how many functions each.
const PARTS: u32 = 10;
const FUNCTIONS_IN_PART: u32 = 20;

const DECLARATIONS: &str = "struct node { struct node *next; long key; unsigned char bytes[24]; };
int report(const char *, ...);
";

/// Makes the inputs that `folder` lacks. One whose compiler is missing is left out, with a message.
pub(crate) fn races(folder: &Path) -> Result<Vec<Race>> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("regex.cpp"), include_str!("../inputs/regex.cpp"))?;
    fs::write(folder.join("macros.s"), include_str!("../inputs/macros.s"))?;
    fs::write(folder.join("inline-asm.c"), include_str!("../inputs/inline-asm.c"))?;
    write_program(&mut BufWriter::new(File::create(folder.join("program.c"))?))?;

    let (clang, clangxx) = (llvm_tool("clang"), llvm_tool("clang++"));
    let mut recipes = vec![
        ("gcc-c.s".into(), X86_64, format!("{X86_64}-gcc -O2 -g -S program.c")),
        ("gcc-cpp.s".into(), X86_64, format!("{X86_64}-g++ -O2 -g -S regex.cpp")),
    ];
    recipes.extend(CROSS_TARGETS.map(|target| {
        let flags = "-O2 -gdwarf-4 -fno-addrsig -S";
        (
            format!("clang-{target}.s"),
            target,
            format!("{clang} --target={target} {flags} program.c"),
        )
    }));
    recipes.push(("clang-cpp.bc".into(), X86_64, format!("{clangxx} -O2 -g -flto -c regex.cpp")));
    recipes.push(("inline-asm.i".into(), X86_64, format!("{X86_64}-gcc -O2 -E inline-asm.c")));

    let mut races = vec![Race::on(&folder.join("macros.s"), X86_64)];
    for (name, target, line) in recipes {
        match make(folder, &name, &line) {
            Ok(()) => races.push(Race::on(&folder.join(name), target)),
            Err(cause) => eprintln!("leaving out {name}: `{line}`: {cause}"),
        }
    }
    let compiled = folder.join("gcc-c.s");
    races.extend(compiled.exists().then(|| Race::linting(&compiled, X86_64)));
    let mut faulty = BufWriter::new(File::create(folder.join("faulty.c"))?);
    write_part(&mut faulty, 0)?;
    faulty.write_all(include_bytes!("../inputs/faults.c"))?;
    faulty.flush()?;
    races.push(Race::on(&folder.join("faulty.c"), X86_64));
    for folder in write_folders(folder)? {
        races.push(Race::on_folder(&folder, X86_64)?);
    }
    match rust_std(folder) {
        Ok(file) => races.extend(Race::rewriting(&file)),
        Err(cause) => eprintln!("leaving out the Rust standard library: {cause}"),
    }
    Ok(races)
}

/// A folder of files that are all macros, a crate that is all asm, and a C++ project.
fn write_folders(parent: &Path) -> io::Result<[PathBuf; 3]> {
    let folders = ["macros", "asm-crate", "cpp-project"].map(|name| parent.join(name));
    folders.iter().try_for_each(fs::create_dir_all)?;
    let [macros, package, project] = &folders;
    let mut entries = Vec::new();
    for part in 0..PARTS {
        fs::write(macros.join(format!("macros{part}.s")), include_str!("../inputs/macros.s"))?;
        let asm = format!(r#"void wait_{part}() {{ asm volatile("pause"); }}"#);
        let file = format!("part{part}.cpp");
        fs::write(project.join(&file), [include_str!("../inputs/regex.cpp"), &asm].concat())?;
        entries.push(format!(
            r#"{{"directory": ".", "file": "{file}", "command": "{X86_64}-g++ -O2 -c {file}"}}"#
        ));
    }
    fs::write(project.join("compile_commands.json"), format!("[{}]", entries.join(",")))?;
    fs::create_dir_all(package.join("src"))?;
    fs::write(package.join("Cargo.toml"), "[package]\nname = \"all-asm\"\n[workspace]\n")?;
    rust_statements(&mut File::create(package.join("src/lib.rs"))?, 2_000)?;
    Ok(folders)
}

/// Links of a generated shared library, with each kind of LTO whose compiler is installed.
pub(crate) fn links(folder: &Path) -> Result<Vec<Race>> {
    fs::create_dir_all(folder)?;
    for part in 0..PARTS {
        write_part(&mut BufWriter::new(File::create(folder.join(format!("part{part}.c")))?), part)?;
    }
    let clang = format!("{} --target={X86_64}", llvm_tool("clang"));
    let kinds = [
        ("gcc-lto", format!("{X86_64}-gcc -flto"), ""),
        ("full-lto", format!("{clang} -flto"), "-fuse-ld=lld"),
        ("thin-lto", format!("{clang} -flto=thin"), "-fuse-ld=lld"),
    ];
    let mut races = Vec::new();
    for (kind, driver, linker) in kinds {
        let compile = |part| {
            let name = format!("{kind}-{part}.o");
            make(folder, &name, &format!("{driver} -O2 -fPIC -c part{part}.c"))?;
            Ok(folder.join(name))
        };
        match (0..PARTS).map(compile).collect::<Result<_>>() {
            Ok(objects) => {
                races.push(Race::linking(objects, &format!("{driver} {linker} -O2 -shared")))
            }
            Err(cause) => eprintln!("leaving out {kind}: {cause}"),
        }
    }
    Ok(races)
}

/// The bitcode that is embedded in the standard library's object.
fn rust_std(folder: &Path) -> Result<PathBuf> {
    let objcopy = llvm_tool("llvm-objcopy");
    let script = format!(
        r#"ar p "$(rustc --print target-libdir)"/libstd-*.rlib \
            "$(ar t "$(rustc --print target-libdir)"/libstd-*.rlib | grep -m1 '\.o$')" |
           {objcopy} --dump-section=.llvmbc=rust-std.bc - /dev/null"#
    );
    let status = Command::new("sh").args(["-c", &script]).current_dir(folder).status()?;
    if status.success() { Ok(folder.join("rust-std.bc")) } else { Err(status.to_string().into()) }
}

/// Runs a compiler's command `line` in `folder`, unless its output `name` is there already.
pub(crate) fn make(folder: &Path, name: &str, line: &str) -> Result<()> {
    if folder.join(name).exists() {
        return Ok(());
    }
    let mut words = line.split(' ');
    let mut compiler = Command::new(words.next().unwrap_or_default());
    let status = compiler.args(words).args(["-o", "unfinished"]).current_dir(folder).status()?;
    if !status.success() {
        return Err(status.to_string().into());
    }
    Ok(fs::rename(folder.join("unfinished"), folder.join(name))?)
}

/// A program with the loops, switches, calls and strings of real C. It is the same every time.
fn write_program(out: &mut impl Write) -> io::Result<()> {
    let mut rng = Rng::with_seed(1);
    out.write_all(DECLARATIONS.as_bytes())?;
    (0..FUNCTIONS).try_for_each(|index| write_function(out, &mut rng, index))?;
    out.flush()
}

/// One file of a library. It uses the files before it, and has asm that LTO does not harm.
fn write_part(out: &mut impl Write, part: u32) -> io::Result<()> {
    let mut rng = Rng::with_seed(part.into());
    let first = part * FUNCTIONS_IN_PART;
    out.write_all(DECLARATIONS.as_bytes())?;
    for index in 0..first {
        writeln!(out, "extern long total_{index}; long step_{index}(struct node *, long);")?;
    }
    (first..first + FUNCTIONS_IN_PART)
        .try_for_each(|index| write_function(out, &mut rng, index))?;
    writeln!(
        out,
        r#"asm(".pushsection .text; .globl leap_{part}; leap_{part}: ret; .popsection");"#
    )?;
    writeln!(
        out,
        r#"void wait_{part}(int *p) {{ asm volatile("1: cmpl $0, %0; jne 1b" :: "m"(*p)); }}"#
    )?;
    out.flush()
}

fn write_function(out: &mut impl Write, rng: &mut Rng, index: u32) -> io::Result<()> {
    writeln!(out, "long total_{index};")?;
    writeln!(out, "__attribute__((noinline)) long step_{index}(struct node *node, long a) {{")?;
    writeln!(out, "  long b = total_{index};")?;
    for _ in 0..rng.u32(2..7) {
        write_statement(out, rng, index)?;
    }
    writeln!(out, "  return total_{index} = a + b;\n}}")
}

fn write_statement(out: &mut impl Write, rng: &mut Rng, function: u32) -> io::Result<()> {
    let (other, number) = (rng.u32(0..=function), rng.u32(2..1000));
    match rng.u32(0..5) {
        0 => writeln!(
            out,
            "  for (struct node *n = node; n; n = n->next)\n    b += n->key * {number};"
        ),
        1 => writeln!(out, "  if (a > {number})\n    a ^= step_{other}(node->next, b >> 1);"),
        2 => writeln!(out, "  if (b % {number} == 0)\n    report(\"step {other}: %ld\", a);"),
        3 => writeln!(
            out,
            "  for (int i = 0; i < a; i++)\n    b = b * {number} + node->bytes[i & 15];"
        ),
        _ => {
            writeln!(out, "  switch (node->bytes[{}]) {{", number % 24)?;
            for case in 0..5 {
                writeln!(out, "  case {case}: a += total_{other} * {}; break;", rng.u32(2..99))?;
            }
            writeln!(out, "  }}")
        }
    }
}
