//! `compile_commands.json`.

use asmlens_tests::require;
use serde_json::json;

use crate::{CORRECT, FAULTY, Run, lint, lint_as_built, project};

fn guarded(condition: &str) -> String {
    format!("#if {condition}\n{FAULTY}#endif\n")
}

#[test]
fn each_entry_has_its_own_compiler_folder_flags_and_target() {
    require!("cc", "clang-22");
    let scratch = project(&[
        ("src/a b.c", "#include <only.h>"),
        ("inc/only.h", &guarded("SUM == 3")),
        ("src/c.c", &guarded("__clang__ && __i386__")),
        ("src/unbuilt.c", FAULTY),
        ("build/_deps/lib/d.c", FAULTY),
        ("build/more.rsp", "-I../inc -MF more.d"),
    ]);
    let build = scratch.path("build");
    let entries = json!([
        {"directory": build, "file": "../src/a b.c",
         "command": "ccache clang-22 -target x86_64-linux-gnu '-DSUM=1 + 2' @more.rsp -MD -o a.o -c '../src/a b.c' && touch done"},
        {"directory": build, "file": scratch.path("src/c.c"),
         "arguments": ["clang-22", "--target=i686-linux-gnu", "-Wp,-MMD,c.d", "-save-temps", "-c", "../src/c.c"]},
        {"directory": build, "file": "_deps/lib/d.c", "command": "clang-22 --target=i686-linux-gnu -c _deps/lib/d.c"},
        {"directory": build, "file": "../src/gone.c", "command": "cc -c ../src/gone.c"},
        {"directory": build, "file": "../src/e.f90", "command": "gfortran -c ../src/e.f90"},
    ]);
    scratch
        .write("build/compile_commands.json", format!("\u{feff}{entries:#}").replace('\n', "\r\n"));
    let before = scratch.shell("find . | sort").success();

    let run = lint_as_built(&scratch, "");
    assert_eq!(run.places(), ["inc/only.h:2", "src/c.c:2", "src/unbuilt.c:1"]);
    run.says(1, "gone.c`, which is gone");
    assert_eq!(scratch.shell("find . | sort").success(), before);

    assert_eq!(lint_as_built(&scratch, "src/c.c").places(), ["src/c.c:2"]);
    assert_eq!(lint_as_built(&scratch, "inc/only.h").places(), ["inc/only.h:2"]);
    assert_eq!(lint_as_built(&scratch, "--dependencies").places()[0], "build/_deps/lib/d.c:1");
    scratch.shell("mv build/compile_commands.json elsewhere.json").success();
    assert_eq!(lint_as_built(&scratch, "-p elsewhere.json src").count("files"), 3);
}

#[test]
fn a_cmake_project_needs_no_arguments() {
    require!("cc", "c++", "cmake", "make");
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(demo C CXX)\n\
        add_library(demo a.c b.cpp)\ntarget_compile_definitions(demo PRIVATE \"NAME=\\\"a b\\\"\" ON=1)\n\
        target_include_directories(demo PRIVATE \"my headers\")\n\
        target_precompile_headers(demo PRIVATE <stddef.h> <shared.h>)\n";
    let scratch = project(&[
        ("CMakeLists.txt", lists),
        ("my headers/shared.h", &format!("#pragma once\n{}", guarded("ON"))),
        ("a.c", "#include <shared.h>"),
        ("b.cpp", "#include <shared.h>"),
    ]);
    scratch.shell("cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON").success();
    let run = lint(&scratch, "");
    assert_eq!(run.places(), ["my headers/shared.h:3"]);
    assert_eq!(run.count("analysed"), 2);
}

#[test]
fn a_malformed_database_is_refused_with_its_line() {
    for (text, message) in [
        (
            "[\n{\"directory\": \"/\", \"file\": \"a.c\"}\n]",
            "has neither `command` nor `arguments`",
        ),
        ("[\n\n{\"file\": \"a.c\", \"command\": \"cc\"}]", "compile_commands.json:3:"),
        ("[{\"directory\": \"/\", \"file\": \"a.c\", \"command\": \"cc 'a\"}]", "unclosed quote"),
        ("[\n{", "compile_commands.json:2:1: "),
        ("[]", "nothing to check"),
    ] {
        lint(&project(&[("compile_commands.json", text), ("a.c", CORRECT)]), "").says(2, message);
    }
    lint(&project(&[]), "-p build").says(2, "CMAKE_EXPORT_COMPILE_COMMANDS");
}

#[test]
fn the_database_is_sought_in_the_folders_above() {
    require!("clang-22");
    for place in ["top/compile_commands.json", "top/build/compile_commands.json"] {
        let scratch = project(&[
            ("top/inc/only.h", ""),
            ("top/src/a.c", &format!("#include <only.h>\n{FAULTY}")),
            ("top/other/b.c", FAULTY),
        ]);
        let entry = |file| {
            let command = format!("clang-22 --target=x86_64-linux-gnu -Iinc -c {file}");
            json!({"directory": scratch.path("top"), "file": file, "command": command})
        };
        scratch.write(place, json!([entry("src/a.c"), entry("other/b.c")]).to_string());
        for (folder, path) in [("top/src", "a.c"), ("top/src", ""), (".", "top/src/a.c")] {
            let command = format!("cd {folder} && \"$ASMLENS\" lint --format json {path}");
            let places = Run::of(scratch.shell(&command)).places();
            assert!(matches!(&places[..], [only] if only.ends_with("a.c:2")), "{places:?}");
        }
    }
}

#[test]
fn the_link_wrapper_is_passed_over_like_any_launcher() {
    require!("clang-22");
    let scratch = project(&[("a.c", &guarded("__clang__"))]);
    let command = "asmlens link -- clang-22 --target=x86_64-linux-gnu -c a.c";
    let entry = json!([{"directory": scratch.path(""), "file": "a.c", "command": command}]);
    scratch.write("compile_commands.json", entry.to_string());
    assert_eq!(lint_as_built(&scratch, "").places(), ["a.c:2"]);
}

#[test]
fn places_in_assembly_are_taken_from_the_folder_of_the_compile() {
    require!("cc");
    let scratch = project(&[("src/a.S", "\n.long .Lnone\n"), ("build/stamp", "")]);
    let (folder, file) = (scratch.path("build"), "../src/a.S");
    let entry = json!([{"directory": folder, "file": file, "arguments": ["cc", "-c", file]}]);
    scratch.write("compile_commands.json", entry.to_string());
    assert_eq!(lint_as_built(&scratch, "--select undefined-label").places(), ["src/a.S:2"]);
}
