//! Functions in asm are held to their declarations in the run's other files.

use asmlens_tests::require;

use crate::{lint, project};

/// It indexes by all of its second argument, on line 3.
const BODY: &str = ".globl pick; .type pick, @function\npick:\nmovzbl (%rdi,%rsi), %eax\nret\n\
    .section .note.GNU-stack, \"\", @progbits\n";

/// Whether `BODY` is faulted in a folder with these files.
#[track_caller]
fn is_faulted(files: &[(&str, &str)]) -> bool {
    let found = lint(&project(&[&[("pick.S", BODY)], files].concat()), ".").findings();
    let faults: Vec<_> = found.iter().filter(|it| !it.contains(" note ")).collect();
    assert!(faults.iter().all(|it| *it == "pick.S:3 warning undeclared-input"), "{faults:?}");
    !faults.is_empty()
}

#[test]
fn a_narrow_parameter_is_known_however_it_is_declared() {
    require!("cc", "c++");
    for (name, narrow) in [
        ("a.c", "int pick(const char *, WIDTH);"),
        ("a.c", "int pick(); int pick(const char row[], WIDTH index);"),
        ("a.c", "typedef WIDTH index; typedef int picker(char *, index); extern picker pick;"),
        ("a.c", "int model(char *, WIDTH); __typeof__(model) pick;"),
        ("a.c", "int other(void), (pick)(int (*)(void), WIDTH);"),
        ("a.c", "int renamed(char *, WIDTH) __asm__(\"pick\");"),
        ("alone.h", "int pick(const char *, WIDTH);"),
        ("a.cpp", "namespace n { extern \"C\" int pick(const char &row, WIDTH index = 0); }"),
    ] {
        assert!(is_faulted(&[(name, &narrow.replace("WIDTH", "unsigned"))]), "{narrow}");
        assert!(!is_faulted(&[(name, &narrow.replace("WIDTH", "long"))]), "{narrow}");
    }
}

#[test]
fn rust_s_extern_blocks_count_under_their_cfg_and_link_name() {
    require!("cc");
    let is_narrow = |item: &str| {
        is_faulted(&[("lib.rs", &format!("type Index = u32; unsafe extern \"C\" {{ {item} }}"))])
    };
    assert!(is_narrow("fn pick(row: *const u8, index: Index) -> u8;"));
    assert!(is_narrow("#[link_name = \"pick\"] fn other(row: &u8, index: u32) -> u8;"));
    assert!(!is_narrow("fn pick(row: *const u8, index: usize) -> u8;"));
    assert!(!is_narrow("#[link_name = \"other\"] fn pick(row: &u8, index: u32) -> u8;"));
    assert!(!is_narrow("#[cfg(target_arch = \"arm\")] fn pick(row: &u8, index: u32) -> u8;"));
}

#[test]
fn an_unclear_declaration_gives_no_signature() {
    require!("cc", "c++");
    let narrow = ("a.c", "int pick(char *, int);");
    assert!(!is_faulted(&[narrow, ("b.c", "int pick(char *, long);")]));
    assert!(is_faulted(&[narrow, ("b.c", "int pick();")]));
    assert!(!is_faulted(&[("a.c", "int pick();")]));
    assert!(!is_faulted(&[("a.c", "static int pick(char *, int);")]));
    assert!(!is_faulted(&[("a.cpp", "int pick(char *, int);")]));
}

#[test]
fn signatures_reach_objects_and_the_file_scope_asm_of_other_files() {
    require!("cc", "clang-22");
    let file_scope = format!("__asm__({:?});", BODY.rsplit_once(".section").unwrap().0);
    let scratch =
        project(&[("a.s", BODY), ("b.c", &file_scope), ("c.c", "int pick(char *, int);")]);
    scratch.shell("clang-22 --target=x86_64-linux-gnu -g -c a.s").success();
    for (body, place) in [("a.o", "a.s:3"), ("b.c", "b.c:1")] {
        let expected = format!("{place} warning undeclared-input");
        assert!(lint(&scratch, &format!("{body} c.c")).findings().contains(&expected), "{body}");
        assert!(!lint(&scratch, body).findings().contains(&expected), "{body}");
    }
}
