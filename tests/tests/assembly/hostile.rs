//! Inputs that ask for endless work end with a message that names the limit or the cause.

use asmlens_targets::Assembler;
use asmlens_targets::asmparser::Limits;
use asmlens_tests::{Scratch, require};

/// The errors, with a small limit on expansion so that a debug build reaches it soon.
fn errors(text: impl Into<Vec<u8>>) -> Vec<String> {
    let mut assembler = Assembler::new(&"x86_64-linux-gnu".parse().unwrap());
    let mut limits = Limits::default();
    limits.expanded_bytes = 1 << 20;
    assembler.set_limits(limits);
    assembler
        .set_loader(|_: &std::path::Path| Ok(b".include \"self.s\"\n.include \"self.s\"".to_vec()));
    assembler.feed("hostile.s", text, &mut ());
    assembler.finish();
    assembler.diagnostics().iter().filter(|it| it.is_error()).map(ToString::to_string).collect()
}

#[track_caller]
fn check(text: impl Into<Vec<u8>>, cause: &str) {
    let errors = errors(text);
    assert!(matches!(&errors[..], [error] if error.contains(cause)), "{errors:?}");
}

#[test]
fn a_macro_that_calls_itself_costs_one_statement() {
    let errors = errors(".macro m\n.if 1\nm\nm\n.endif\n.endm\nm\n.bogus");
    let nesting = "macros and repeats are nested deeper than the limit of 100";
    assert_eq!(errors, [nesting, "unknown directive `.bogus`"]);
}

#[test]
fn expansion_is_bounded() {
    let level = |n: u32| format!(".macro m{}\nm{n}\nm{n}\n.endm\n", n + 1);
    check(format!(".macro m0\n.endm\n{}m60", (0..60).map(level).collect::<String>()), "1 MiB");
    check(".macro m a\nm \\a\\a\n.endm\nm x", "1 MiB");
    check(".rept 1000000000\n.endr", "1 MiB");
    check(".rept 1000\n.rept 1000\n.rept 1000\nnop\n.endr\n.endr\n.endr", "1 MiB");
    check(".rept 20000\n1:1:1:1:\n.endr", "1 MiB");
    check(".rept 20000\n.pushsection a\n.endr", "1 MiB");
    check(".macro m\n.macro m\\@\n.endm\n.endm\n.rept 3000\nm\n.endr", "1 MiB");
    check(".rept 20000\n.symver a, b@c\n.endr", "1 MiB");
    let line = |n: u32| format!(".eqv x{}, x{n} + x{n}\n", n + 1);
    check(
        format!("x0 = 1\n{}.rept 20000\n.long x10\n.endr", (0..10).map(line).collect::<String>()),
        "1 MiB",
    );
}

#[test]
fn a_file_that_includes_itself_is_stopped() {
    check(".include \"self.s\"", "includes are nested deeper than the limit of 100");
}

#[test]
fn expressions_are_bounded() {
    for piece in ["(", "-", "~", "[", "1+(", "a+"] {
        check(format!(".long {}1", piece.repeat(100_000)), "deeper than the limit of 1000");
    }
    check(
        format!(".intel_syntax\nmov %eax, {}", "[".repeat(100_000)),
        "deeper than the limit of 100",
    );
    assert_eq!(errors(format!(".long {}1", "1+".repeat(100_000))), [""; 0]);
    assert_eq!(errors(format!(".long {}a{}", "(".repeat(1000), ")".repeat(1000))), [""; 0]);
}

#[test]
fn assignments_cannot_loop_or_double() {
    check("a = a + 1", "in a loop");
    check("a = b\nb = c * 2\nc = a", "in a loop");
    check((0..1500).map(|n| format!("a{n} = a{}\n", n + 1)).collect::<String>(), "too deeply");
    let doubling = errors(format!("x = a\n{}", "x = x + x\n".repeat(10)));
    assert_eq!(doubling, [""; 0]);
    let line = |n: u32| format!(".eqv x{}, x{n} + x{n}\n", n + 1);
    let errors = errors(format!("x0 = 1\n{}", (0..30).map(line).collect::<String>()));
    assert!(errors[0].contains("too deeply to follow"), "{errors:?}");
}

#[test]
fn a_terabyte_of_padding_is_only_counted() {
    let text = "a: .zero 1 << 40\n.fill 1 << 37, 8, 1\n.if . - a != 1 << 41\n.err\n.endif";
    assert_eq!(errors(text), [""; 0]);
}

#[test]
fn junk_gives_one_error() {
    let mut rng = fastrand::Rng::with_seed(2);
    check((0..100_000).map(|_| rng.u8(..)).collect::<Vec<_>>(), "binary data");
}

#[test]
fn errors_are_bounded() {
    let errors = errors(".bogus\n".repeat(10_000));
    assert_eq!((errors.len(), &*errors[500]), (501, "giving up at the limit of 500 errors"));
}

#[test]
fn conditionals_that_a_repeat_leaves_open_give_one_error() {
    let mut assembler = Assembler::new(&"x86_64-linux-gnu".parse().unwrap());
    assembler.set_flavor(asmlens_targets::mc::Flavor::Llvm);
    assembler.feed("hostile.s", ".rept 100000\n.if 1\n.endr", &mut ());
    assembler.finish();
    assert!(matches!(assembler.diagnostics(), [it] if it.message.contains("`.endif` never comes")));
}

#[test]
fn what_is_kept_of_frames_is_bounded() {
    let scratch = Scratch::default();
    let saves: String = (0..200).map(|number| format!(".cfi_offset {number}, -8\n")).collect();
    let rows = ".rept 10000\nnop\n.cfi_adjust_cfa_offset 8\n.endr";
    scratch.write("a.s", format!(".cfi_startproc\n{saves}{rows}\n.cfi_endproc\n"));
    let outcome =
        scratch.asmlens(&["inspect", "--function=none", "--target=x86_64-linux-gnu", "a.s"]);
    assert!(outcome.status == 1 && outcome.stderr.contains("pass the limit of 100"), "{outcome:?}");
    let outcome = scratch.asmlens(&["lint", "--target=x86_64-linux-gnu", "a.s"]);
    assert!(outcome.stdout.contains("limit on saved registers"), "{outcome:?}");
}

#[test]
fn expand_shows_a_terminal_no_control_characters() {
    require!("script");
    let scratch = Scratch::default();
    scratch.write("a.s", ".ascii \"\x1b[2J\"\n");
    let shown = scratch.shell(r#"script -qec "$ASMLENS expand a.s" /dev/null"#).success();
    assert_eq!(shown.trim(), r#".ascii "\x1b[2J""#);
    assert!(scratch.asmlens(&["expand", "a.s"]).success().contains('\x1b'));
}

#[test]
fn commands_that_look_up_instructions_stop_sooner() {
    let scratch = Scratch::default();
    scratch.write("a.s", ".rept 10000000\nnop\n.endr\n");
    for command in ["lint", "expand --show-encoding"] {
        let outcome =
            scratch.shell(&format!("$ASMLENS {command} --target x86_64-linux-gnu a.s 2>&1"));
        assert!(outcome.stdout.contains("the limit of 32 MiB"), "{command}");
        // The file is valid, so `lint` says only that it is not checked.
        assert_eq!(outcome.stdout.contains("unchecked-asm"), command == "lint");
        assert!(outcome.status == 1 && !outcome.stdout.contains("invalid-asm"), "{command}");
    }
}

#[test]
fn what_is_kept_of_functions_is_bounded() {
    let scratch = Scratch::default();
    let each = |count, line: fn(u32) -> String| (0..count).map(line).collect::<String>();
    // Each jump may lead to any label.
    let jumps = each(800, |it| format!(".L{it}: jmp *(%rbx)\n"));
    let table = each(800, |it| format!(".quad .L{it}\n"));
    scratch.write(
        "edges.s",
        format!(".globl f\nf: push %rbx; mov (%rdi), %rbx\n{jumps}.data\nt:\n{table}"),
    );
    // Each block has a stack of its own.
    let blocks = ".rept 45000\njz 1f; 1: mov %rbp, (%rsp); mov %rbx, (%rsp)\n.endr";
    let saves = "push %rbx; .cfi_adjust_cfa_offset 8\n".repeat(127);
    scratch
        .write("slots.s", format!(".globl f\nf: .cfi_startproc\n{saves}{blocks}\n.cfi_endproc\n"));
    for (name, limits) in [("edges.s", 1), ("slots.s", 2)] {
        let outcome = scratch.asmlens(&["lint", "--format=gcc", "--target=x86_64-linux-gnu", name]);
        assert_eq!(outcome.stdout.matches("past the limit on").count(), limits, "{outcome:?}");
    }
}
