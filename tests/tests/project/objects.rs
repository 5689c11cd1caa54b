//! Machine code: objects, archives, and a build's NASM files.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use asmlens_tests::{Scratch, repository, require};
use serde_json::{Value, json};

use crate::{Run, lint_as_built, project};

const STACK_NOTE: &str = "section .note.GNU-stack noalloc noexec nowrite progbits\n";

fn with_fixture(name: &str) -> (Scratch, String) {
    let text = fs::read_to_string(repository("tests/fixtures/objects").join(name)).unwrap();
    (project(&[(name, &text)]), text)
}

/// The warnings and errors, but for Windows' demand for unwind codes, which NASM does not write.
fn faults(run: &Run) -> Vec<String> {
    let is_fault = |it: &String| !it.contains(" note ") && !it.ends_with("missing-unwind-info");
    run.findings().into_iter().filter(is_fault).collect()
}

fn messages(run: &Run) -> String {
    let findings = run.report["findings"].as_array().expect(&run.stderr);
    findings.iter().map(|it| format!("{}\n", it["message"].as_str().unwrap())).collect()
}

#[test]
fn faults_are_found_at_their_source_line_in_each_format() {
    require!("nasm");
    let (scratch, text) = with_fixture("faults.asm");
    let labelled = text.lines().zip(1..).filter_map(|(line, number)| {
        Some(format!("faults.asm:{number} warning {}", line.split_once("; expect: ")?.1))
    });
    let expected: Vec<_> = labelled.collect();
    for options in ["-felf64 -gdwarf", "-fwin64 -gcv8", "-fmacho64 -gdwarf"] {
        scratch.shell(&format!("nasm {options} faults.asm -o a.o")).success();
        assert_eq!(faults(&lint_as_built(&scratch, "a.o")), expected, "{options}");
    }
}

#[test]
fn without_lines_a_finding_has_its_symbol_offset_and_instruction() {
    require!("nasm", "ar", "strip");
    let (scratch, _) = with_fixture("faults.asm");
    scratch.shell("nasm -felf64 faults.asm && strip -x faults.o && ar rc all.a faults.o").success();
    let run = lint_as_built(&scratch, "all.a");
    assert!(faults(&run).iter().all(|it| it.starts_with("all.a(faults.o):")), "{:?}", faults(&run));
    for place in ["at spoils+0x0 (not %r14)", "at leaks+0x4 (ret)", "at by_table+0x1b (xor %r12d"] {
        assert!(messages(&run).contains(place), "no `{place}` in {}", messages(&run));
    }
    assert_eq!(run.status, 1);
}

#[test]
fn a_table_is_followed_from_the_address_that_a_call_gives() {
    require!("nasm");
    let source = "global f\nf: call .here\n.here: pop ecx\nmov eax, [esp + 4]\n\
        add ecx, [ecx + 4 * eax + .table - .here]\njmp ecx\n\
        .table: dd .a - .here, .b - .here\n.a: ret\n.b: not esi\nret\n";
    let scratch = project(&[("a.asm", &format!("{source}{STACK_NOTE}"))]);
    scratch.shell("nasm -felf32 -gdwarf a.asm").success();
    assert_eq!(faults(&lint_as_built(&scratch, "a.o")), ["a.asm:9 warning missing-clobber"]);
}

#[test]
fn a_table_ends_where_the_next_starts_and_a_jump_may_skip_a_lock() {
    require!("x86_64-linux-gnu-as");
    let source = ".globl f, g\nf: jmp *.Lf@GOTOFF(%ebx,%eax,4)\n.La: je 1f; lock; 1: incl (%ebx); ret\n\
        g: push %esi; jmp *.Lg@GOTOFF(%ebx,%eax,4)\n.Lb: pop %esi; ret\n\
        .section .rodata; .Lf: .long .La@GOTOFF; .Lg: .long .Lb@GOTOFF\n";
    let scratch = project(&[("a.s", source)]);
    scratch.shell("x86_64-linux-gnu-as --32 --noexecstack a.s -o a.o").success();
    let listing = scratch.asmlens(&["expand", "a.o"]).success();
    assert_eq!(listing.matches(".reloc").count(), 2, "{listing}");
    assert_eq!(lint_as_built(&scratch, "a.o").count("skipped"), 0, "{listing}");
}

#[test]
fn compilers_objects_are_followed_whole_and_have_no_fault() {
    require!("clang-22", "gcc");
    let (scratch, _) = with_fixture("switch.c");
    let targets =
        ["x86_64-linux-gnu", "i686-linux-gnu", "x86_64-windows-msvc", "x86_64-apple-macos11"];
    let clang = targets.map(|target| format!("clang-22 --target={target}"));
    let others = ["clang-22 --target=i686-linux-gnu -fPIC", "gcc -fPIC", "gcc -fno-pic"];
    for compiler in clang.iter().map(String::as_str).chain(others) {
        if compiler.starts_with("gcc") && !cfg!(target_arch = "x86_64") {
            continue;
        }
        scratch.shell(&format!("{compiler} -O2 -c switch.c -o a.o")).success();
        let run = lint_as_built(&scratch, "a.o");
        assert_eq!((run.status, run.count("analysed")), (0, 1), "{compiler}: {}", messages(&run));

        // Only the tables lead to these.
        let report = scratch.asmlens(&["inspect", "--format", "json", "a.o"]).success();
        let report: Value = serde_json::from_str(&report).unwrap();
        let calls = report["modules"][0]["functions"][0]["calls"].to_string();
        assert!(calls.contains("fail\"") && calls.contains("step\""), "{compiler}: {calls}");
    }
}

#[test]
fn unwind_tables_are_held_against_the_code() {
    require!("clang-22");
    let elf = ".globl f; .type f, @function; f: .cfi_startproc; push %rbx; .cfi_def_cfa_offset SIZE\n\
        .cfi_offset %rbx, -16; call g@PLT; pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc\n\
        .section .note.GNU-stack, \"\", @progbits\n";
    let coff = ".globl f; .seh_proc f; f: sub $40, %rsp; .seh_stackalloc SIZE; .seh_endprologue\n\
        call g; nop; add $40, %rsp; ret; .seh_endproc\n";
    for (target, text, right) in
        [("x86_64-linux-gnu", elf, "16"), ("x86_64-windows-gnu", coff, "40")]
    {
        for (size, expected) in [(right, &[][..]), ("24", &["cfi-mismatch"])] {
            let scratch = project(&[("a.s", &text.replace("SIZE", size))]);
            scratch.shell(&format!("clang-22 --target={target} -c a.s")).success();
            let found = lint_as_built(&scratch, "a.o").findings();
            let rules: Vec<_> = found.iter().filter_map(|it| it.rsplit(' ').next()).collect();
            assert_eq!(rules, expected, "{target}");
        }
    }
}

#[test]
fn a_build_s_nasm_files_are_checked_through_objects_that_are_up_to_date() {
    require!("nasm");
    let source = format!("global f\nf: not r14\nret\n{STACK_NOTE}");
    let scratch = project(&[("src/a.asm", &source), ("asmlens.toml", "exclude = [\"out\"]\n")]);
    let command = "nasm -felf64 -gdwarf -o out/a.asm.o src/a.asm";
    let entry = json!([{ "directory": scratch.path(""), "file": "src/a.asm", "command": command }]);
    scratch.write("compile_commands.json", entry.to_string());
    let unchecked = |why: &str| {
        let run = lint_as_built(&scratch, "");
        assert_eq!(faults(&run), ["src/a.asm:1 warning unchecked-asm"]);
        assert!(messages(&run).contains(why), "{}", messages(&run));
    };
    unchecked("`out/a.asm.o` has not been built");

    scratch.shell(&format!("mkdir out && {command}")).success();
    for arguments in ["", "src/a.asm"] {
        let run = lint_as_built(&scratch, arguments);
        assert_eq!(faults(&run), ["src/a.asm:2 warning missing-clobber"]);
        assert!(!messages(&run).contains("not checked"), "{}", messages(&run));
    }

    let object = File::options().write(true).open(scratch.path("out/a.asm.o")).unwrap();
    object.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    unchecked("is older than it");
}

#[test]
fn what_cannot_be_decoded_is_unchecked() {
    require!("nasm", "clang-22");
    let unknown = format!("global f, g\nf: db 0x0f, 0x04\nret\ng: not r14\nret\n{STACK_NOTE}");
    let scratch = project(&[("a.asm", &unknown), ("b.s", ".globl f; f: ret")]);
    scratch.shell("nasm -felf64 -gdwarf a.asm && clang-22 --target=aarch64-linux -c b.s").success();
    let found = faults(&lint_as_built(&scratch, "a.o"));
    assert_eq!(found, ["a.asm:2 warning unchecked-asm", "a.asm:4 warning missing-clobber"]);

    let run = lint_as_built(&scratch, "b.o");
    assert!(messages(&run).contains("not checked: its machine code is for aarch64"));
    assert_eq!(run.status, 1);
}

#[test]
fn a_corrupt_object_is_an_error_that_names_the_cause() {
    require!("nasm");
    let scratch = project(&[("a.asm", "extern g\ncall g\n")]);
    scratch.shell("nasm -felf64 a.asm").success();
    let mut object = scratch.read("a.o");
    scratch.write("short.o", &object[..100]);
    lint_as_built(&scratch, "short.o")
        .says(2, "short.o: the object is corrupt: invalid elf section");

    let addend = object.windows(8).rposition(|it| it == (-4i64).to_le_bytes()).unwrap();
    object[addend - 16] = 0x40;
    scratch.write("wild.o", object);
    lint_as_built(&scratch, "wild.o")
        .says(2, "the relocation at `.text+0x40` lies outside its section");
}
