//! Silence means checked: asm that was not analysed is a finding.

use asmlens_tests::{Scratch, require};
use serde_json::json;

use crate::{CORRECT, FAULTY, Run, lint, lint_as_built, project};

/// A function whose asm cannot be analysed.
const OPAQUE: &str = "void opaque(void) { __asm { nop } }\n";
const RUST: &str = "pub unsafe fn f() { core::arch::asm!(\"nop\") }\n";
const FAULTY_RUST: &str = "pub unsafe fn f() { core::arch::asm!(\"xor ecx, ecx\") }\n";
const MANIFEST: &str = "[package]\nname = \"p\"\nversion = \"0.1.0\"\n[workspace]\n";

fn write_database(scratch: &Scratch, commands: &[&str]) {
    let entry = |command: &&str| {
        let file = command.rsplit(' ').next();
        json!({"directory": scratch.path(""), "file": file, "command": command})
    };
    let entries: Vec<_> = commands.iter().map(entry).collect();
    scratch.write("compile_commands.json", json!(entries).to_string());
}

#[test]
fn a_skipped_block_is_a_warning_in_every_format() {
    let scratch = project(&[("a.i", OPAQUE)]);
    for format in ["human", "gcc", "json", "sarif", "github"] {
        let run = scratch.asmlens(&["lint", "a.i", "--format", format]);
        assert!(run.stdout.contains("this asm is not checked"), "{format}: {}", run.stdout);
        assert_eq!(run.status, 1, "{format}");
    }
    let run = lint(&scratch, "a.i");
    assert_eq!(run.findings(), ["a.i:1 warning unchecked-asm"]);
    assert_eq!(["analysed", "skipped", "warnings"].map(|what| run.count(what)), [0, 1, 1]);
}

#[test]
fn it_can_be_allowed_or_baselined() {
    let scratch = project(&[("a.i", OPAQUE)]);
    assert_eq!(lint(&scratch, "a.i --allow unchecked-asm").status, 0);
    assert_eq!(lint(&scratch, "a.i --write-baseline known.json").status, 0);
    assert_eq!(lint(&scratch, "a.i --baseline known.json").count("baselined"), 1);
    scratch.write("a.i", OPAQUE.replace("nop", "int 3"));
    assert_eq!(lint(&scratch, "a.i --baseline known.json").status, 1);

    scratch.write("a.i", format!("// asmlens: allow(unchecked-asm)\n{OPAQUE}"));
    let run = lint(&scratch, "a.i");
    assert_eq!((run.status, run.count("allowed"), run.count("skipped")), (0, 1, 1));
    scratch.write("a.i", format!("// asmlens: allow(red-zone)\n{OPAQUE}"));
    assert_eq!(lint(&scratch, "a.i").findings(), ["a.i:2 warning unchecked-asm"]);
}

#[test]
fn in_rust_only_the_usual_port_gets_a_warning() {
    let block = |cfg: &str, template: &str| {
        format!("#[cfg({cfg})] fn f() {{ unsafe {{ core::arch::asm!({template}) }} }}\n")
    };
    let text = [
        block("target_arch = \"riscv64\"", "foreign!()"),
        block("target_arch = \"aarch64\"", "foreign!()"),
        block("target_arch = \"sparc64\"", "\"nop\""),
        block("all(target_arch = \"aarch64\", windows)", "foreign!()"),
        block("target_arch = \"riscv64\"", "\"nop\", #[cfg(feature = \"x\")] foreign!()"),
    ];
    let scratch = project(&[
        ("Cargo.toml", &format!("{MANIFEST}[features]\nx = []")),
        (".cargo/config.toml", "build.target = \"riscv64gc-unknown-none-elf\""),
        ("src/lib.rs", &text.concat()),
    ]);
    let severities = |arguments| {
        let findings = lint_as_built(&scratch, arguments).findings();
        assert!(findings.iter().all(|it| it.ends_with("unchecked-asm")), "{findings:?}");
        findings.iter().map(|it| it.split(' ').nth(1).unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(severities(""), "warning note note note note");
    scratch.write(".cargo/config.toml", "build.target = \"aarch64-unknown-linux-gnu\"");
    assert_eq!(severities(""), "note warning note note note");
    assert_eq!(severities("--target aarch64-unknown-none"), "note warning note note note");
}

#[test]
fn a_cargo_package_s_other_asm_is_checked() {
    require!("cc");
    let scratch = project(&[
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", "core::arch::global_asm!(include_str!(\"part.s\"), n = const 1);"),
        ("src/part.s", "mov eax, {n}\n"),
        ("src/orphan.rs", FAULTY_RUST),
        ("c/a.c", FAULTY),
        ("c/needs_flags.c", &format!("#include <generated.h>\n{CORRECT}")),
        ("c/no_asm.c", "#include <generated.h>\n"),
        (
            "c/b.s",
            "\n.cfi_startproc\npush %rbx\nhlt\nhlt\nhlt\nhlt\nhlt\n.cfi_endproc\n.section .note.GNU-stack",
        ),
        ("c/elsewhere.s", "ldr x0, [x1]\nmov x0, #1\n"),
        ("fuzz/Cargo.toml", MANIFEST),
        ("fuzz/src/lib.rs", FAULTY_RUST),
        ("template/Cargo.toml", "{{ not yet a manifest"),
        ("vendor/dep/.cargo-checksum.json", "{}"),
        ("vendor/dep/a.c", FAULTY),
    ]);
    let run = lint(&scratch, "--verbose");
    assert_eq!(
        run.findings(),
        [
            "c/a.c:1 warning missing-clobber",
            "c/b.s:3 warning cfi-mismatch",
            "c/elsewhere.s:1 note unchecked-asm",
            "c/needs_flags.c:2 warning unchecked-asm",
            "fuzz/src/lib.rs:1 warning missing-clobber",
            "src/orphan.rs:1 note unchecked-asm",
        ]
    );
    run.says(1, "left out vendor/dep/a.c: it is in a dependency");
}

#[test]
fn files_that_the_database_lacks_borrow_a_command() {
    require!("clang-22");
    let header = "#define SPOIL(r) __asm__ volatile(\"movl $1, %%\" r :)\n";
    let scratch = project(&[
        ("inc/m.h", header),
        ("listed.c", CORRECT),
        ("new.c", &format!("#if ON\n{FAULTY}#endif\n")),
        ("new.cpp", FAULTY),
        ("user.c", "#include <m.h>\nvoid f(void) { SPOIL(\"ebx\"); }"),
        ("misfit.c", "void f(void) { __asm__(\"mov x0, #1\"); }"),
        ("aarch64/port.c", CORRECT),
        ("broken.c", "#error for another system\n"),
        ("fast.asm", "%define x\n"),
    ]);
    let compile = "clang-22 --target=x86_64-linux-gnu -std=c11 -DON -Iinc -c listed.c";
    write_database(&scratch, &[compile, "nasm -felf64 fast.asm"]);
    let run = lint_as_built(&scratch, "");
    assert_eq!(
        run.findings(),
        [
            "aarch64/port.c:1 note unchecked-asm",
            "fast.asm:1 warning unchecked-asm",
            "inc/m.h:1 warning missing-clobber",
            "misfit.c:1 note unchecked-asm",
            "new.c:2 warning missing-clobber",
            "new.cpp:1 warning missing-clobber",
        ]
    );
    assert_eq!(run.status, 1);
}

#[test]
fn odd_files_beside_a_database_are_accounted_for() {
    require!("clang-22");
    let scratch = project(&[
        ("a.c", "void f(long *p) { if (sizeof *p == 3) __asm__(\"nop\");\n__asm__(\"nop\"); }\n"),
        ("generated.c", &format!("#line 2 \"generated.c\"\n{FAULTY}")),
        ("kernel.cu", FAULTY),
        ("firmware.c", "#ifdef __aarch64__\nvoid f(void) { __asm__(\"mov x9, 1\" :); }\n#endif\n"),
    ]);
    scratch.write("wide.c", FAULTY.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    write_database(
        &scratch,
        &["clang-22 --target=x86_64-linux-gnu -c a.c", "absentcc -c firmware.c"],
    );
    let run = lint_as_built(&scratch, "--verbose");
    assert_eq!(
        run.findings(),
        [
            "a.c:1 note unchecked-asm",
            "firmware.c:2 warning missing-clobber",
            "generated.c:2 warning missing-clobber",
            "kernel.cu:1 note unchecked-asm",
        ]
    );
    run.says(1, "left out wide.c: the file is in UTF-16");
}

#[test]
fn the_project_s_own_headers_count_under_isystem() {
    require!("cc");
    let scratch = project(&[
        ("top/inc/own.h", &format!("#ifndef ON\n#error not alone\n#endif\n{FAULTY}")),
        ("top/a.c", "#define ON\n#include <own.h>\n#include <theirs.h>\n"),
        ("system/theirs.h", &FAULTY.replace("bad", "theirs")),
    ]);
    let run = lint(&scratch, "top -- -isystem top/inc -isystem system");
    assert_eq!(run.findings(), ["top/inc/own.h:4 warning missing-clobber"]);
}

#[test]
fn every_extension_of_c_is_read() {
    require!("cc", "c++");
    let names = ["a.cppm", "a.inl", "a.ipp", "a.m", "a.mm", "a.tcc"];
    let scratch = project(&names.map(|name| (name, FAULTY)));
    let method = FAULTY.replace("void bad(void)", "@implementation A\n- (int)f:(int)x");
    scratch.write("b.m", format!("#import <stddef.h>\n{method}@end\n"));
    let mut expected = names.map(|name| format!("{name}:1 warning missing-clobber")).to_vec();
    expected.push("b.m:3 warning missing-clobber".into());
    assert_eq!(lint(&scratch, "").findings(), expected);
}

#[test]
fn what_no_check_reaches_is_counted_and_listed() {
    require!("cc");
    let text = format!(
        "{CORRECT}#ifdef RARE\n{FAULTY}#endif\n#define UNUSED() __asm__(\"nop\")\n\
         #define USED __asm__(\"nop\")\nint g(void) __asm__(\"h\");\nvoid f(void) {{ USED; }}\n"
    );
    let scratch = project(&[
        ("top/a.c", &text),
        ("top/b.S", "nop\n#ifdef RARE\nnop\n#else\nnop\n#endif\n.section .note.GNU-stack\n"),
        ("top/.gitignore", "out/\n"),
        ("top/out/made.c", FAULTY),
        ("top/out/plain.c", "int x;"),
        ("top/.hidden/c.c", FAULTY),
        ("elsewhere/d.c", FAULTY),
    ]);
    scratch.shell("ln -s ../elsewhere top/linked && ln -s . top/again").success();
    let run = lint(&scratch, "top");
    let notes = ["a.c:3", "a.c:5", "b.S:3"].map(|at| format!("top/{at} note unchecked-asm"));
    assert_eq!(run.findings(), notes);
    assert_eq!((run.count("skipped"), run.count("unreached")), (0, 3));
    run.says(0, "3 not reached; left out 3 files (--verbose says why)");

    let run = lint(&scratch, "top --verbose");
    run.says(0, "top/a.c:3:18: not reached: it is compiled only if `defined(RARE)`");
    run.says(0, "top/a.c:5:18: not reached: the macro `UNUSED` is never used");
    for path in ["top/linked", "top/out/made.c", "top/.hidden/c.c"] {
        run.says(0, &format!("left out {path}: "));
    }
    let run = lint(&scratch, "top --exclude linked/ --exclude out/");
    assert_eq!(run.report["left_out"].as_array().unwrap().len(), 1);
}

#[test]
fn a_fragment_is_checked_only_where_it_is_included() {
    require!("cc");
    let scratch = project(&[
        (
            "top.S",
            ".macro ALIAS new old\n.set \\new, \\old\n.endm\n#include \"body.S\"\n.include \"more.s\"\n",
        ),
        ("body.S", "f: ret\nALIAS g f\n"),
        ("more.s", "ALIAS h f\n"),
        ("top.c", "#define READY\n#include \"part.c\"\n"),
        ("part.c", &format!("#ifndef READY\n#error not alone\n#endif\n{FAULTY}")),
    ]);
    let run = lint(&scratch, "-- -Wa,--noexecstack");
    assert_eq!(run.findings(), ["part.c:4 warning missing-clobber"]);
    assert_eq!((run.status, run.count("files")), (1, 2));
}

#[test]
fn a_copied_or_moved_checkout_s_database_is_refused() {
    require!("cc");
    let scratch = project(&[("one/src/a.c", FAULTY), ("one/src/lib.rs", RUST)]);
    let (folder, file) = (scratch.path("one/build"), scratch.path("one/src/a.c"));
    let entry = json!([{"directory": folder, "file": file, "arguments": ["cc", "-c", file]}]);
    scratch.write("one/build/compile_commands.json", entry.to_string());
    let run = |folder: &str, arguments: &str| {
        Run::of(scratch.shell(&format!("cd {folder} && \"$ASMLENS\" lint {arguments}")))
    };
    let ways =
        [("", ""), ("", "--fix"), ("", "src/a.c"), ("", "-p build"), ("/src", ""), ("/build", "")];
    scratch.shell("cp -r one two").success();
    for (inside, arguments) in ways {
        run(&format!("two{inside}"), arguments).says(2, "the database is stale");
    }
    run(".", "two").says(2, "the database is stale");
    run("two", "-p ../one/build").says(2, "the database is stale");
    for (inside, arguments) in ways.into_iter().filter(|(_, arguments)| *arguments != "--fix") {
        assert_ne!(run(&format!("one{inside}"), arguments).status, 2, "{inside} {arguments}");
    }
    assert_eq!(scratch.read("one/src/a.c"), FAULTY.as_bytes());
    scratch.shell("rm -r one").success();
    run("two", "").says(2, "the database is stale");
}

#[test]
fn a_stranger_s_files_above_the_checkout_run_no_command() {
    require!("cc");
    let scratch = project(&[("checkout/a.c", CORRECT)]);
    let program = scratch.write("cc", "#!/bin/sh\ntouch \"$0.ran\"\nexec cc \"$@\"\n");
    scratch.write("asmlens.toml", format!("compiler = {program:?}"));
    write_database(&scratch, &[&format!("{} -c checkout/a.c", program.display())]);
    if scratch.shell("chmod +x cc && chown 54321 asmlens.toml compile_commands.json").status != 0 {
        // Only root can make a file that belongs to another user.
        return;
    }
    let run = |arguments: &str| {
        let run = Run::of(scratch.shell(&format!("cd checkout && \"$ASMLENS\" lint {arguments}")));
        (run, scratch.shell("rm cc.ran").status == 0)
    };
    for arguments in ["", "a.c"] {
        let (run, has_run) = run(arguments);
        run.says(0, "asmlens.toml: passed over, as it belongs to user 54321");
        run.says(0, "compile_commands.json: passed over");
        assert!(!has_run);
    }
    assert!(run("--config ../asmlens.toml").1 && run("-p ..").1);
    scratch.shell("chown -R 54321 checkout").success();
    assert!(run("").1);
}

#[test]
fn a_file_for_another_object_format_is_unchecked_and_not_invalid() {
    let scratch = asmlens_tests::Scratch::default();
    scratch.write("a.s", ".csect .text[PR], 5\nblr\n");
    let outcome = scratch.asmlens(&["lint", "--format=gcc", "--target=powerpc64-ibm-aix", "a.s"]);
    assert_eq!(outcome.status, 1);
    assert!(outcome.stdout.contains("XCOFF is not a supported object format [unchecked-asm]"));
    assert_eq!(outcome.stdout.lines().count(), 1, "{outcome:?}");
}
