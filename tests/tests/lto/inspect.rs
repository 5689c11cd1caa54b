//! What `inspect` shows of exception tables and of intermediate code.

use asmlens_tests::{Scratch, require};
use serde_json::Value;

use crate::{X86_64, items, json, scratch_with};

/// The distinct action lists of a function's landing pads, in all its parts, with Darwin's
/// underscores taken off.
fn handlers(module: &Value, function: &str) -> Vec<String> {
    let name = |name: &Value| name.as_str().unwrap_or("...").trim_start_matches('_').to_string();
    let action = |action: &Value| match action["kind"].as_str().unwrap() {
        "catch" => format!("catch {}", name(&action["type_info"])),
        "filter" => {
            let mut types: Vec<_> = items(&action["type_infos"]).iter().map(name).collect();
            types.sort();
            format!("filter {}", types.join(" "))
        }
        other => other.into(),
    };
    let frames =
        items(&module["frames"]).iter().filter(|it| name(&it["function"]).starts_with(function));
    let pads =
        frames.filter_map(|frame| frame["exception_table"]["landing_pads"].as_array()).flatten();
    let mut lists: Vec<_> = pads
        .map(|pad| items(&pad["actions"]).iter().map(action).collect::<Vec<_>>().join(", "))
        .collect();
    lists.sort();
    lists.dedup();
    lists
}

#[test]
fn handlers_are_those_of_the_source() {
    require!("x86_64-linux-gnu-g++", "clang-14", "clang-22");
    let scratch = scratch_with(&["tests/fixtures/inspect/exceptions.cpp"]);
    let x86 = ["g++ -O0", "g++ -O2 -fPIC", "g++ -O2 -fno-pie"]
        .map(|line| ("x86_64-linux-gnu", format!("x86_64-linux-gnu-{line}")));
    let old = [("x86_64-linux-gnu", format!("clang-14 {X86_64} -O2"))];
    let targets = [
        "x86_64-linux-gnu",
        "i686-linux-gnu",
        "aarch64-linux-gnu",
        "armv7-linux-gnueabihf",
        "riscv64-linux-gnu",
        "x86_64-apple-macos11",
        "arm64-apple-macos11",
        "x86_64-windows-gnu",
        "aarch64-windows-gnu",
    ];
    let cross = targets.map(|target| (target, format!("clang-22 --target={target} -O2")));
    for (target, compiler) in x86.into_iter().chain(old).chain(cross) {
        scratch.shell(&format!("{compiler} -std=c++14 -w -S exceptions.cpp")).success();
        let module =
            &json(&scratch, &["inspect", "exceptions.s", "--target", target])["modules"][0];
        let has = |function, expected: &str| {
            let found = handlers(module, function);
            assert!(
                found.iter().any(|it| it.starts_with(expected)),
                "{compiler}: {function}: {found:?}"
            );
        };
        has("catches", "catch ZTI7Timeout, catch ZTIi, catch ...");
        has("cleans_up", "cleanup");
        has("filters", "filter ZTI5Error ZTIl");
        has("nests", "catch ZTI5Error");
        let frame =
            items(&module["frames"]).iter().find(|frame| !frame["exception_table"].is_null());
        let personality = frame.unwrap()["personality"].as_str().unwrap();
        assert!(
            personality.trim_start_matches('_').starts_with("gxx_personality_"),
            "{compiler}: {personality}"
        );
    }
}

#[test]
fn assembly_is_drawn_as_tables() {
    let scratch = scratch_with(&["tests/fixtures/inspect/frame.s"]);
    insta::assert_snapshot!(scratch.asmlens(&["inspect", "frame.s", X86_64]).success());
}

#[test]
fn a_function_that_is_not_there_gets_a_warning() {
    let scratch = scratch_with(&["tests/fixtures/inspect/frame.s"]);
    let outcome = scratch.asmlens(&["inspect", "frame.s", X86_64, "--function=other"]);
    assert!(
        outcome.stderr.contains("`other`") && !outcome.stdout.contains("retry,"),
        "{outcome:?}"
    );
}

#[test]
fn a_table_that_makes_no_sense_is_reported() {
    let scratch = scratch_with(&["tests/fixtures/inspect/frame.s"]);
    let text = String::from_utf8(scratch.read("frame.s")).unwrap();
    scratch.write("frame.s", text.replace("1, 0x7d", "1, 0x7f"));
    let outcome = scratch.asmlens(&["inspect", "frame.s", X86_64]);
    assert!(outcome.stderr.contains("a chain of actions loops"), "{outcome:?}");
    assert!(outcome.stdout.contains("Frame of retry"), "{outcome:?}");
}

const SOURCE: &str = r#"asm(".globl stub; stub: ret");
__attribute__((used)) static long kept;
struct Lock { ~Lock(); };
void work(int);
extern "C" int f(int n, const char *name) {
    Lock lock;
    for (int i = 0; i < n; i++) {
        unsigned twice = 2 * i;
        asm volatile("bswap %0\n\tnop" : "+r"(twice));
        work(twice);
    }
    return *name;
}
extern "C" void g() {}
"#;

#[test]
fn bitcode_is_drawn_as_tables() {
    require!("clang-22");
    let scratch = Scratch::default();
    scratch.write("a.cpp", SOURCE);
    scratch
        .shell(&format!("clang-22 {X86_64} -g -fdebug-compilation-dir=/src -flto=thin -c a.cpp"))
        .success();
    let output = scratch.asmlens(&["inspect", "a.o"]).success();
    let is_stable = |line: &&str| !line.contains("22.");
    assert!(
        output.contains("producer     LLVM22.")
            && output.contains("Compile unit a.cpp, in /src, by ")
    );
    insta::assert_snapshot!(output.lines().filter(is_stable).collect::<Vec<_>>().join("\n"));

    let module = &json(&scratch, &["inspect", "a.o", "--function=g"])["modules"][0];
    assert!(items(&module["asm"]).is_empty());
    assert_eq!(items(&module["compile_units"][0]["functions"]).len(), 1);
}

#[test]
fn gcc_objects_show_their_asm_and_others_their_machine_code() {
    require!("x86_64-linux-gnu-g++");
    let scratch = Scratch::default();
    scratch.write("a.cpp", SOURCE);
    scratch
        .shell("x86_64-linux-gnu-g++ -flto -c a.cpp && x86_64-linux-gnu-g++ -c a.cpp -o plain.o")
        .success();
    let output = json(&scratch, &["inspect", "a.o"]);
    let texts: Vec<_> =
        items(&output["modules"][0]["asm"]).iter().map(|asm| &asm["text"]).collect();
    assert_eq!(texts, [".globl stub; stub: ret", "bswap %0\n\tnop"]);
    assert_eq!(json(&scratch, &["inspect", "plain.o"])["modules"][0]["kind"], "machine-code");
}

/// What `inspect` says of the first function in `text`.
fn first_function(target: &str, text: &str) -> Value {
    let scratch = Scratch::default();
    scratch.write("a.s", format!(".globl f\nf: {text}\n"));
    let report = scratch.asmlens(&["inspect", "--format", "json", "--target", target, "a.s"]);
    serde_json::from_str::<Value>(&report.success()).unwrap()["modules"][0]["functions"][0].take()
}

#[test]
fn a_function_has_its_stack_use_changed_registers_and_callees() {
    let text = "push %rbx; sub $16, %rsp; mov $1, %ebx; call helper; add $16, %rsp; pop %rbx; ret\n\
        helper: xor %ecx, %ecx; ret";
    let function = first_function("x86_64-linux-gnu", text);
    let said = ["stack", "changes", "calls", "unfollowed"].map(|key| function[key].to_string());
    assert_eq!(said, ["32", r#"["rcx"]"#, r#"["helper"]"#, "null"]);

    let function = first_function("x86_64-linux-gnu", "enter $0, $0; sub %rdi, %rsp; leave; ret");
    assert!(function["stack"].is_null());
}

#[test]
fn a_function_has_the_extensions_that_it_needs() {
    for (target, text, expected) in [
        ("x86_64-linux", "paddd %xmm0, %xmm1; endbr64; ret", ""),
        ("i686-linux", "paddd %xmm0, %xmm1; ret", "sse2"),
        ("x86_64-linux", "vpaddd %ymm0, %ymm1, %ymm2; mulx %rdi, %rax, %rcx; ret", "avx2 bmi2"),
        ("x86_64-linux", "vpaddd %ymm16, %ymm1, %ymm2; ret", "avx512f avx512vl"),
        ("x86_64-linux", "nop; .byte 0x66, 0x0f, 0x38, 0xdc, 0xc1; ret", "aes"),
        ("aarch64-linux", "pmull v0.8h, v1.8b, v2.8b; paciasp; ret", ""),
        ("aarch64-linux", "pmull v0.1q, v1.1d, v2.1d; ldaddal x0, x1, [x2]; ret", "aes lse"),
        ("aarch64-linux", "add z0.s, z1.s, z2.s; ret", "sve"),
        ("armv7-linux", "vadd.f32 s0, s1, s2; udiv r0, r0, r1; bx lr", "idiv vfp"),
        ("armv7-linux", "vadd.f32 d0, d1, d2; bx lr", "neon"),
        ("riscv64-linux", "mul a0, a0, a1; fcvt.d.w fa0, a0; rev8 a0, a0; ret", "d m zbb"),
    ] {
        let function = first_function(target, text);
        let found = items(&function["extensions"]).iter().filter_map(Value::as_str);
        assert_eq!(found.collect::<Vec<_>>().join(" "), expected, "{text}");
    }
}
