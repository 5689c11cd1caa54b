//! `asmlens link`, with real compilers and linkers.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod bad_input;
mod builds;
mod command;
mod copies;
mod fallback;
mod growth;
mod linkers;
mod packagers;
mod programs;
mod rustc;
mod shapes;

use std::sync::Mutex;

use asmlens_tests::Scratch;

/// It prints what `answer` returns, which is 42 if all is well.
const MAIN: &str = r#"int printf(const char *, ...);
int answer(void);
int main(void) { printf("%d\n", answer()); }
"#;

/// A project whose `work` only asm calls, and whose `count.c` has a static that only asm keeps.
fn project() -> Scratch {
    let scratch = Scratch::default();
    scratch.write("main.c", MAIN);
    scratch.write(
        "entry.c",
        r#"__attribute__((naked)) int answer(void) { __asm__("jmp work@PLT"); }"#,
    );
    scratch.write("work.c", "int peek(void);\n__attribute__((visibility(\"hidden\"))) int work(void) { return peek() + 2; }");
    scratch.write(
        "count.c",
        r#"static int level = 40;
        __attribute__((visibility("hidden"))) int bump(void) { return level++; }
        __asm__(".text\n.globl peek\npeek: movl level(%rip), %eax\nret");"#,
    );
    scratch
}

/// The objects of [`project`].
const OBJECTS: &str = "main.o entry.o work.o count.o";

fn compiled(compiler: &str) -> Scratch {
    let scratch = project();
    scratch.shell(&format!("{compiler} -O2 -c main.c entry.c work.c count.c")).success();
    scratch
}

fn report(scratch: &Scratch) -> serde_json::Value {
    serde_json::from_slice(&scratch.read("report.json")).expect("a report in JSON")
}

/// The kinds of repair in `report.json`, narrowest first, with commas between.
fn repairs(scratch: &Scratch) -> String {
    let report = report(scratch);
    let list = report["repairs"].as_array().expect("a list");
    let mut kinds: Vec<_> = list.iter().map(|it| it["kind"].as_str().expect("a kind")).collect();
    kinds.dedup();
    kinds.join(",")
}

/// Checks every case, on all cores, and fails with all the faults.
#[track_caller]
fn check_all<T: Send>(cases: Vec<T>, check: impl Fn(&T) -> Result<(), String> + Sync) {
    assert!(!cases.is_empty());
    let (pending, faults) = (Mutex::new(cases), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(case) = { pending.lock().unwrap().pop() } {
                    let fault = check(&case).err();
                    faults.lock().unwrap().extend(fault);
                }
            });
        }
    });
    let faults = faults.into_inner().unwrap();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
