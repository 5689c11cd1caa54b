//! GCC's LTO objects.

use asmlens_tests::{Scratch, asmlens, require};

use crate::{items, json, nm_symbols, our_symbols, scratch_with};

const SOURCE: &str = r#"
    int puts(const char *);
    __attribute__((used)) static int hits;
    asm(".globl stub; stub: jmp far_away");
    namespace app {
        void run(int) { asm("call inner; incl _ZL4hits(%rip)"); puts("call fake"); }
        void run(long) { asm("call second"); }
    }"#;

fn compiled(flags: &str) -> Scratch {
    let scratch = Scratch::default();
    scratch.write("a.cpp", SOURCE);
    scratch.shell(&format!("x86_64-linux-gnu-g++ -O2 -flto {flags} -c a.cpp")).success();
    scratch
}

#[test]
fn external_symbols_are_those_of_the_linker_plugin() {
    require!("gcc", "g++", "gcc-nm");
    let scratch = scratch_with(&["tests/fixtures/symbols/linkage.c"]);
    scratch
        .shell("sed -i '/exact name/d' linkage.c && gcc -O2 -flto -fcommon -c linkage.c")
        .success();
    let mut ours = our_symbols(&scratch, "linkage.o");
    ours.retain(|row| !row.starts_with(['t', 'd']));
    assert_eq!(ours, nm_symbols(&scratch, "gcc-nm linkage.o"));
}

#[test]
fn asm_is_found_in_slim_and_fat_objects() {
    require!("x86_64-linux-gnu-g++", "lto-dump");
    let expected = [
        "T _ZN3app3runEi",
        "T _ZN3app3runEl",
        "T stub",
        "U _Z4putsPKc",
        "U far_away",
        "U inner",
        "U second",
        "d _ZL4hits",
    ];
    for flags in ["", "-g", "-ffat-lto-objects", "-O0"] {
        assert_eq!(our_symbols(&compiled(flags), "a.o"), expected, "{flags}");
    }
}

#[test]
fn a_use_in_a_function_is_confirmed_only_by_lto_dump() {
    require!("x86_64-linux-gnu-g++", "x86_64-linux-gnu-gcc", "lto-dump");
    let scratch = compiled("");
    scratch.write("b.c", "void inner(void) {}");
    scratch.shell("x86_64-linux-gnu-gcc -flto -c b.c").success();
    let confirmed = |output: serde_json::Value| {
        let inner = items(&output["preserve"]).iter().find(|entry| entry["name"] == "inner");
        inner.unwrap()["uses"][0]["confirmed"].as_bool()
    };
    assert_eq!(confirmed(json(&scratch, &["preserve", "a.o", "b.o"])), Some(true));

    let mut alone = asmlens();
    alone
        .args(["preserve", "--format=json", "a.o", "b.o"])
        .env("PATH", "")
        .current_dir(scratch.path(""));
    assert_eq!(
        confirmed(serde_json::from_slice(&alone.output().unwrap().stdout).unwrap()),
        Some(false)
    );
}

#[test]
fn constants_are_pasted_into_names() {
    require!("x86_64-linux-gnu-gcc", "lto-dump");
    let scratch = Scratch::default();
    let source = r#"#define GET(x) asm volatile("call get_%c1" : "=a"(x) : "i"(sizeof x))
                    long f(void) { int a; long b; GET(a); GET(b); return a + b; }"#;
    scratch.write("a.c", source);
    scratch.shell("x86_64-linux-gnu-gcc -O2 -flto -c a.c").success();
    assert_eq!(our_symbols(&scratch, "a.o"), ["T f", "U get_4", "U get_8"]);
}

#[test]
fn an_unknown_release_is_refused_by_name() {
    require!("x86_64-linux-gnu-g++", "objcopy", "readelf");
    let scratch = compiled("");
    scratch.write("version", [99, 0, 0, 0, 1, 0, 1, 0]);
    let section = r"$(readelf -SW a.o | grep -o '\.gnu\.lto_\.lto\.[0-9a-f]*')";
    scratch.shell(&format!("objcopy --update-section {section}=version a.o")).success();
    let outcome = scratch.asmlens(&["symbols", "a.o"]);
    assert_eq!(outcome.status, 2);
    assert!(outcome.stderr.contains("a.o: the LTO format of GCC 99 is not read"), "{outcome:?}");
}
