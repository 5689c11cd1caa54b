//! The preserve list, and the links that it mends.

use asmlens_tests::{Scratch, require};

use crate::{X86_64, json, scratch_with};

fn example() -> Scratch {
    scratch_with(&[
        "examples/main.o",
        "examples/counter.o",
        "examples/main.c",
        "examples/counter.c",
    ])
}

#[test]
fn the_example_needs_no_other_tool() {
    let scratch = example();
    let formats = ["list", "table", "gnu", "ld64", "msvc", "script", "json"].map(|format| {
        let output = scratch.asmlens(&["preserve", "main.o", "counter.o", "--format", format]);
        format!("--format {format}\n{}", output.success())
    });
    insta::assert_snapshot!(formats.join("\n"));
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn the_list_mends_the_link_of_the_example() {
    require!("clang-22", "ld.lld-22", "gcc", "ld.gold");
    let scratch = example();
    let shipped = scratch.asmlens(&["preserve", "main.o", "counter.o", "--format=json"]).success();
    for compiler in [
        "clang-22 -flto -fuse-ld=lld",
        "clang-22 -flto=thin -fuse-ld=lld",
        "gcc -flto",
        "gcc -flto -fuse-ld=gold",
    ] {
        scratch.shell(&format!("{compiler} -O2 -w -c main.c counter.c")).success();
        let link = format!("{compiler} -O2 main.o counter.o");
        let plain = scratch.shell(&link);
        assert!(plain.status != 0 && plain.stderr.contains("counter"), "{compiler}: {plain:?}");

        let ways = [
            format!(r#"{link} $("$ASMLENS" preserve *.o --format gnu)"#),
            format!(r#""$ASMLENS" preserve *.o --format gnu > list && {link} -Wl,@list"#),
            format!(
                r#""$ASMLENS" preserve *.o --format script > list.ld && {compiler} -O2 list.ld *.o"#
            ),
        ];
        // gold does not tell the optimiser of `EXTERN`.
        for way in ways.iter().filter(|way| !(way.contains("gold") && way.contains("script"))) {
            assert_eq!(
                scratch.shell(&format!("rm -f a.out && {way} && ./a.out")).success(),
                "42\n",
                "{way}"
            );
        }
        if compiler.starts_with("clang") {
            let fresh = scratch.asmlens(&["preserve", "main.o", "counter.o", "--format=json"]);
            assert_eq!(fresh.success(), shipped, "the shipped bitcode is stale");
        }
    }
}

#[test]
fn darwin_and_windows_linkers_take_their_formats() {
    require!("clang-22", "ld64.lld-22", "lld-link-22");
    let scratch = Scratch::default();
    scratch.write("b.c", r#"int odd asm("an odd name") = 1;"#);
    scratch.write("a.c", r#"int start(void) { asm("incl \"an odd name\"(%rip)"); return 0; }"#);
    let links = [
        (
            "x86_64-apple-macos11",
            "ld64",
            "ld64.lld-22 -arch x86_64 -platform_version macos 11 11 -e _start",
        ),
        ("x86_64-windows-msvc", "msvc", "lld-link-22 /entry:start /subsystem:console"),
    ];
    for (target, format, link) in links {
        scratch.shell(&format!("clang-22 --target={target} -O2 -flto -c a.c b.c")).success();
        assert_ne!(scratch.shell(&format!("{link} a.o b.o")).status, 0, "{target}");
        scratch.write(
            "list",
            scratch.asmlens(&["preserve", "a.o", "b.o", "--format", format]).success(),
        );
        scratch.shell(&format!("{link} a.o b.o @list")).success();
    }
}

#[test]
fn a_static_belongs_to_its_own_module() {
    require!("clang-22");
    let scratch = Scratch::default();
    scratch.write(
        "a.c",
        r#"static int n; int *a = &n; void f(void) { asm("incl n(%rip); call nowhere"); }"#,
    );
    scratch.write("b.c", r#"int n; static void m(void) {} void *b = m; asm("call f");"#);
    scratch.write("c.s", "call m; call a");
    scratch.shell(&format!("clang-22 {X86_64} -flto -c a.c b.c")).success();
    let inputs = ["preserve", "a.o", "b.o", "c.s", X86_64];

    let outcome = scratch.asmlens(&[&inputs[..], &["--format=gnu"]].concat());

    assert!(outcome.stderr.contains("`n` is static in a.o"), "{outcome:?}");
    assert_eq!(outcome.success(), "-u a\n-u f\n");
    let entry = &json(&scratch, &inputs)["preserve"][2];
    assert_eq!(entry["defined_in"], serde_json::json!(["a.o"]));
    assert_eq!(entry["uses"][0]["reason"], "own-asm");
}

#[test]
fn a_list_from_faulty_input_says_so() {
    let scratch = example();
    scratch.write("bad.s", ".oops\ncall main");
    let outcome = scratch.asmlens(&["preserve", "main.o", "bad.s", X86_64]);
    assert_eq!((outcome.status, &*outcome.stdout), (1, "main\n"));
    assert!(outcome.stderr.contains("the list may lack names"), "{outcome:?}");
}

#[test]
fn a_microsoft_name_is_no_versioned_one() {
    let scratch = Scratch::default();
    scratch.write("use.s", r#"call "?f@@YAXXZ""#);
    scratch.write("define.s", ".globl \"?f@@YAXXZ\"\n\"?f@@YAXXZ\": ret");
    let list = scratch.asmlens(&["preserve", "--target=x86_64-windows-msvc", "use.s", "define.s"]);
    assert_eq!(list.success(), "?f@@YAXXZ\n");
}
