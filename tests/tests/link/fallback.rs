//! Where the prediction is wrong, the link is no worse than without asmlens.

use asmlens_tests::{Scratch, require};

use crate::{OBJECTS, compiled, repairs, report};

/// A driver that runs `script` before clang, as a linker that asmlens does not understand might.
fn odd_driver(script: &str) -> Scratch {
    let scratch = compiled("clang-22 -flto -fPIC");
    scratch.write(
        "cc",
        format!(
            "#!/bin/bash\n{script}\nexec clang-22 -flto -fuse-ld=lld-22 -Qunused-arguments \"$@\""
        ),
    );
    scratch.shell("chmod +x cc").success();
    scratch
}

/// Removes the generated object from the arguments.
const IGNORES_KEEP: &str = r#"for a; do shift; [[ $a = -Wl,*/entry.o ]] || set -- "$@" "$a"; done"#;

#[test]
fn after_a_failure_all_asm_leaves_lto_and_one_attempt_speaks() {
    require!("clang-22", "ld.lld-22");
    let scratch = odd_driver(&format!("{IGNORES_KEEP}; [[ $* = *' -c '* ]] || echo attempt >&2"));
    let linked = scratch
        .shell(&format!("$ASMLENS link --report report.json -- ./cc {OBJECTS} -o prog && ./prog"));
    assert_eq!((&*linked.stdout, linked.stderr.lines().count()), ("42\n", 2), "{linked:?}");
    assert!(linked.stderr.contains("work), so all asm left LTO"), "{linked:?}");
    assert_eq!((&report(&scratch)["fallback"], &*repairs(&scratch)), (&"native".into(), "native"));
}

#[test]
fn a_link_that_succeeds_without_its_repair_is_noticed() {
    require!("clang-22", "ld.lld-22", "nm");
    let scratch = odd_driver(IGNORES_KEEP);
    scratch.write("open.c", "int work(void) { return 42; }");
    scratch.write("api.map", "{ global: answer; local: *; };");
    let link = "./cc -shared entry.o open.o -Wl,--version-script=api.map -o lib.so";
    let linked =
        scratch.shell(&format!("./cc -fPIC -c open.c && $ASMLENS link -- {link} && nm -u lib.so"));
    assert!(
        linked.stderr.contains("it left `work` undefined") && !linked.stdout.contains("work"),
        "{linked:?}"
    );
}

#[test]
fn a_repair_that_breaks_a_working_link_is_given_up() {
    require!("clang-22", "ld.lld-22");
    let scratch = odd_driver("");
    scratch.write("idle.c", "int main(void) { return 0; }");
    // Nothing calls the asm, and what it names needs a symbol that nothing defines.
    let link = "./cc -O2 -c idle.c && $ASMLENS link --report report.json -- ./cc idle.o entry.o work.o -o prog";
    let linked = scratch.shell(&format!("{link} && ./prog"));
    assert!(linked.status == 0 && !linked.stderr.contains("error"), "{linked:?}");
    let report = report(&scratch);
    assert_eq!((&report["fallback"], &*repairs(&scratch)), (&"as-given".into(), ""));
    assert_eq!(report["hazards"][0]["repaired"], false);
}

#[test]
fn a_link_that_fails_by_itself_gives_its_own_messages_once() {
    require!("clang-22", "ld.lld-22");
    let scratch = odd_driver("");
    let (given, wrapped) =
        (scratch.shell("./cc count.o"), scratch.shell("$ASMLENS link -- ./cc count.o"));
    assert_eq!(wrapped.status, given.status);
    assert_eq!(wrapped.stderr.matches("error: undefined symbol: main").count(), 1, "{wrapped:?}");
}
