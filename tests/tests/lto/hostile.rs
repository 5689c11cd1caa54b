//! Archives in which every member asks for as much work as one may.

use asmlens_tests::{Scratch, require};

const MEMBERS: usize = 200;

/// Makes `x.a` of many copies of `a.o`, and checks that each command refuses it in a small address
/// space. Each member but the first must meet the limit in `cause`.
#[track_caller]
fn check(scratch: &Scratch, cause: &str) {
    let object = scratch.read("a.o");
    let member = |number| {
        let header = format!("{:48}{:<10}`\n", format!("{number}.o/"), object.len());
        [header.as_bytes(), &object, &b"\n"[..object.len() % 2]].concat()
    };
    let members = (0..MEMBERS).flat_map(member);
    scratch.write("x.a", b"!<arch>\n".iter().copied().chain(members).collect::<Vec<_>>());
    let link = "link --check -- gcc -flto -Wl,--whole-archive";
    for (command, messages) in [("symbols", MEMBERS - 1), (link, 40)] {
        let outcome = scratch.shell(&format!("ulimit -v 1048576; $ASMLENS {command} x.a"));
        assert!(matches!(outcome.status, 1 | 2), "{command}: {}", outcome.status);
        assert!(outcome.stderr.matches(cause).count() >= messages, "{}", outcome.stderr);
    }
}

#[test]
fn compressed_sections_share_one_limit() {
    require!("gcc", "objcopy");
    let scratch = Scratch::default();
    scratch.write("a.c", "void f(void) {}");
    // A zstd frame with a window of 128 MiB: a function's header, then 40 MiB of zeros.
    let mut bomb = b"\x28\xb5\x2f\xfd\x00\x88\x60\0\0\0\0\0\0\0\0\0\0\x01\0\0\0".to_vec();
    bomb.extend(b"\x02\x00\x10\0".repeat(320));
    bomb.extend(b"\x01\0\0");
    scratch.write("bomb", bomb);
    let section = r"$(grep -ao '\.gnu\.lto_f\.[0-9a-f.]*' a.o)";
    scratch
        .shell(&format!("gcc -flto -c a.c && objcopy --update-section {section}=bomb a.o"))
        .success();
    assert_eq!(scratch.asmlens(&["symbols", "--format=nm", "a.o"]).success(), "T f\n");
    check(&scratch, "expands past the limit: 32 times its size");
}

#[test]
fn after_one_runaway_module_the_rest_get_less() {
    require!("gcc");
    let scratch = Scratch::default();
    scratch.write("a.c", r#"asm(".rept 1000000000\n.endr");"#);
    scratch.shell("gcc -flto -c a.c").success();
    check(&scratch, "past the limit of 32768 bytes");
}

#[test]
fn a_module_whose_asm_is_given_up_lists_none_of_its_names() {
    require!("gcc");
    let scratch = Scratch::default();
    scratch.write("a.c", r#"int x; asm(".long before\n.rept 1000000000\n.endr");"#);
    scratch.shell("gcc -flto -c a.c").success();
    let outcome = scratch.asmlens(&["symbols", "--format=nm", "a.o"]);
    assert_eq!((outcome.status, &*outcome.stdout), (1, "B x\n"), "{}", outcome.stderr);
}
