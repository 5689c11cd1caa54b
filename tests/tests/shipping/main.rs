//! The recipes of `docs/integrations.md`, the completions and the manual pages.

mod layers;
mod readme;

use asmlens_tests::{Outcome, Scratch, asmlens_path, repository, require};

const FAULTY_C: &str = r#"long product(long a, long b) {
    __asm__("mulq %1" : "+a"(a) : "r"(b) CLOBBERS);
    return a;
}"#;

/// The manual's first block of code in `language`.
fn recipe(language: &str) -> String {
    let manual = std::fs::read_to_string(repository("docs/integrations.md")).unwrap();
    let (_, rest) = manual.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.into()
}

/// Runs `line` with asmlens installed.
fn run(scratch: &Scratch, line: &str) -> Outcome {
    let folder = asmlens_path().with_file_name("");
    scratch.shell(&format!(
        "unset CARGO_TARGET_DIR; export PATH='{}':\"$PATH\"; {line}",
        folder.display()
    ))
}

/// `check` fails on the fault in `file`, and passes once that is fixed.
#[track_caller]
fn guards(scratch: &Scratch, check: &str, file: &str, fix: impl Fn(String) -> String) {
    let outcome = run(scratch, check);
    assert!(outcome.status != 0 && outcome.stdout.contains("missing-clobber"), "{outcome:?}");
    scratch.write(file, fix(String::from_utf8(scratch.read(file)).unwrap()));
    run(scratch, check).success();
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "builds x86-64 code")]
fn the_cmake_recipe_works() {
    require!("cmake", "make", "cc");
    let scratch = Scratch::default();
    scratch.write("a.c", FAULTY_C);
    let head = "cmake_minimum_required(VERSION 3.13)\nproject(a C)";
    let tail = "add_library(a a.c)\ntarget_compile_definitions(a PRIVATE CLOBBERS=)";
    scratch.write("CMakeLists.txt", format!("{head}\n{}{tail}", recipe("cmake")));
    run(&scratch, "cmake -B out").success();
    guards(&scratch, "cmake --build out --target asmlens", "a.c", |text| {
        text.replace("CLOBBERS", ": \"rdx\"")
    });
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "builds x86-64 code")]
fn the_meson_recipe_works() {
    require!("meson", "ninja", "cc");
    let scratch = Scratch::default();
    scratch.write("a.c", FAULTY_C);
    let head = "project('a', 'c')\nstatic_library('a', 'a.c', c_args: '-DCLOBBERS=')";
    scratch.write("meson.build", format!("{head}\n{}", recipe("meson")));
    run(&scratch, "meson setup out").success();
    guards(&scratch, "meson compile -C out asmlens", "a.c", |text| {
        text.replace("CLOBBERS", ": \"rdx\"")
    });
}

#[test]
fn the_cargo_recipe_works() {
    require!("cargo");
    let scratch = Scratch::default();
    scratch.write("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"");
    let source =
        r#"#[cfg(target_arch = "x86")] pub unsafe fn f() { core::arch::asm!("cdq", in("eax") 1) }"#;
    scratch.write("src/lib.rs", source);
    scratch.write("tests/asmlens.rs", recipe("rust"));
    guards(&scratch, "cargo test --test asmlens", "src/lib.rs", |text| {
        text.replace("1)", "1, out(\"edx\") _)")
    });
}

#[test]
fn bash_completes_commands_and_options() {
    require!("bash");
    let scratch = Scratch::default();
    scratch.write("complete", scratch.asmlens(&["completions", "bash"]).success());
    let words = "COMP_WORDS=(asmlens lint --unsafe); COMP_CWORD=2; _asmlens asmlens --unsafe lint";
    let outcome = scratch.shell(&format!("bash -c '. ./complete; {words}; echo $COMPREPLY'"));
    assert_eq!(outcome.success(), "--unsafe-fixes\n");
}

#[test]
fn each_command_has_a_manual_page() {
    let scratch = Scratch::default();
    assert!(scratch.asmlens(&["man"]).success().contains(r"asmlens\-lint(1)"));
    scratch.asmlens(&["man", "--output", "man1"]).success();
    assert!(
        String::from_utf8(scratch.read("man1/asmlens-lint.1"))
            .unwrap()
            .contains(r"\-\-unsafe\-fixes")
    );
}
