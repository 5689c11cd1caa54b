//! The other shapes of each hazard, and near misses that need no repair: `tests/fixtures/link/shapes`.
//!
//! A fixture is some lines of `key: value`, then files, each after a line `--- NAME`. Its `answer`
//! must return 42.
//!
//! | Key | Value |
//! | --- | --- |
//! | `repairs` | For each toolchain that it is for, the kinds of repair that are expected |
//! | `prepare` | A command to run once the C files have been compiled |
//! | `link` | The link's arguments. By default, all the objects |
//! | `not` | The other linkers that cannot take it, as `LINKER` or `TOOLCHAIN/LINKER` |
//! | `finish` | A command that makes `prog`, if the link does not |
//!
//! Commands may use `$CC`, `$AR`, and `$PLAIN`, which is the compiler without LTO. Wherever a repair
//! is expected, the link without asmlens must go wrong. The repairs are those for the toolchain's
//! usual linker. Under each other one, only the result counts.
//!
//! `SHAPE=WORD,WORD` runs only the fixtures with one of the words in their names.

use std::path::PathBuf;

use asmlens_tests::{Scratch, repository, require};

use crate::{MAIN, check_all, repairs, report};

#[test]
fn under_full_lto() {
    require!("clang-22", "ld.lld-22", "llvm-ar-22", "ld.gold", "mold");
    check_toolchain("full", "PLAIN='clang-22 -O2 -w -fuse-ld=lld-22' AR=llvm-ar-22 LTO=-flto=full");
}

#[test]
fn under_thin_lto() {
    require!("clang-22", "ld.lld-22", "llvm-ar-22", "ld.gold", "mold");
    check_toolchain("thin", "PLAIN='clang-22 -O2 -w -fuse-ld=lld-22' AR=llvm-ar-22 LTO=-flto=thin");
}

#[test]
fn under_gcc() {
    require!("gcc", "gcc-ar", "lto-dump", "ld.gold", "mold");
    check_toolchain("gcc", "PLAIN='gcc -O2 -w' AR=gcc-ar LTO=-flto");
}

struct Shape {
    path: PathBuf,
    text: String,
}

impl Shape {
    fn value(&self, key: &str) -> Option<&str> {
        let mut head = self.text.lines().take_while(|line| !line.starts_with("--- "));
        head.find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))
    }

    fn expected(&self, toolchain: &str) -> Option<&str> {
        let mut words = self.value("repairs").expect("a line of repairs").split(' ');
        words.find_map(|word| word.strip_prefix(toolchain)?.strip_prefix('='))
    }

    fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let own = self.text.split("\n--- ").skip(1).map(|file| file.split_once('\n').unwrap());
        [("main.c", MAIN)].into_iter().chain(own)
    }
}

fn check_toolchain(toolchain: &str, variables: &str) {
    let paths =
        repository("tests/fixtures/link/shapes").read_dir().unwrap().map(|it| it.unwrap().path());
    let shapes = paths.map(|path| Shape { text: std::fs::read_to_string(&path).unwrap(), path });
    let only = std::env::var("SHAPE").unwrap_or_default();
    let is_chosen =
        |shape: &Shape| only.split(',').any(|it| shape.path.to_string_lossy().contains(it));
    let shapes = shapes.filter(is_chosen);
    check_all(shapes.filter(|shape| shape.expected(toolchain).is_some()).collect(), |shape| {
        check(shape, toolchain, variables)
            .map_err(|fault| format!("{}: {fault}", shape.path.display()))
    });
}

fn check(shape: &Shape, toolchain: &str, variables: &str) -> Result<(), String> {
    let expected = shape.expected(toolchain).unwrap();
    let scratch = Scratch::default();
    let shell = |line: &str| scratch.shell(&format!("{variables}; CC=\"$PLAIN $LTO\"; {line}"));
    let mut sources = Vec::new();
    for (name, text) in shape.files() {
        scratch.write(name, format!("{text}\n"));
        sources.extend(name.strip_suffix(".c").filter(|stem| !stem.contains('/')));
    }
    shell(&format!(
        "$CC -c {}.c && {}",
        sources.join(".c "),
        shape.value("prepare").unwrap_or("true")
    ))
    .success();
    let arguments =
        shape.value("link").map_or(format!("{}.o -o prog", sources.join(".o ")), String::from);
    let finish = shape.value("finish").unwrap_or("true");
    let build = |launcher: &str, linker: &str| {
        shell(&format!(
            "rm -f prog; {launcher} $CC {arguments} {linker} >&2 && {finish} && timeout 5 ./prog"
        ))
    };

    let ran = build("\"$ASMLENS\" link --report report.json --", "");
    let report = report(&scratch);
    let is_clean = report["hazards"][0].is_null();
    if (ran.status, &*ran.stdout) != (0, "42\n")
        || !report["warnings"][0].is_null()
        || !report["fallback"].is_null()
    {
        Err(format!("{ran:?}"))
    } else if repairs(&scratch) != expected || is_clean != expected.is_empty() {
        Err(format!("expected `{expected}`, and got {report:#}"))
    } else if !is_clean && build("", "").stdout == "42\n" {
        Err("it works without the repair".into())
    } else {
        let excepted: Vec<_> = shape.value("not").unwrap_or_default().split(' ').collect();
        let others = ["bfd", "gold", "mold"].into_iter().skip(usize::from(toolchain == "gcc"));
        let is_able = |it: &&str| {
            !excepted.contains(it) && !excepted.contains(&&*format!("{toolchain}/{it}"))
        };
        let ran = others
            .filter(is_able)
            .map(|it| (it, build("\"$ASMLENS\" link --", &format!("-fuse-ld={it}"))));
        let faults: Vec<_> = ran.filter(|(_, ran)| ran.stdout != "42\n").collect();
        if faults.is_empty() { Ok(()) } else { Err(format!("{faults:?}")) }
    }
}
