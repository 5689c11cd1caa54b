//! Faulty blocks in generated callers, under varied register pressure. Each program is run: one that
//! gives a wrong result must not be `latent`, and one that is `live` must give a wrong result.
//!
//! `ASMLENS_SEED` picks other programs, and `ASMLENS_CASES` says how many for each compiler.

use std::fmt::Write;

use asmlens_tests::{Scratch, have_tools};
use fastrand::Rng;

use crate::{findings, status};

/// How a CPU spells the blocks. `D` is the destination, and `S` the source.
struct Cpu {
    triple: &'static str,
    qemu: &'static str,
    copy: &'static str,
    add: &'static str,
    /// Of `S` at the address in `D`.
    store: &'static str,
    /// Of `D` from the address in `S`.
    load: &'static str,
    /// The constraint for a register that can hold an address.
    base: &'static str,
    scratch: &'static str,
    /// A block that breaks a rule which only this CPU has, and leaves `%0` as it is.
    other: &'static str,
}

/// Runs each case in a process of its own, and prints its result, or nothing if it crashes.
const MAIN: &str = r#"
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
typedef unsigned long word;
extern word (*const cases[])(word, word, word, word);
volatile word seen;
word outside(word a, word b, word c) { seen += a * 3 + b * 5 + c * 7; return seen; }
static int at;
int main(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (; cases[at]; at++) {
        fflush(stdout);
        if (fork() == 0) {
            setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 0}, {0, 300000}}, 0);
            for (seen = 0; seen < 40; seen++) {
                word turn = seen, x = turn * 2654435761u + 12345;
                word result = cases[at](x, x * 77 + 1001, x * x + 99, turn * 3 + 7777777);
                printf("%x,", (unsigned)(result + seen));
                seen = turn;
            }
            fflush(stdout);
            _exit(0);
        }
        wait(0);
        puts("");
    }
}
"#;

const PRELUDE: &str = "typedef unsigned long word;
word outside(word, word, word);
volatile word source[4] = {0x1234567, 0x89abcd, 0x3c3c3c1, 0x7654321};
word cell[4];
";

/// A function of `x`, `y` and `p` with one fault.
fn block(cpu: &Cpu, rng: &mut Rng) -> String {
    let spell = |text: &str, to: &str, from: &str| text.replace('D', to).replace('S', from);
    let scratch = rng.choice(Vec::from_iter(cpu.scratch.split(' '))).unwrap();
    let (meaning, text, operands) = match rng.usize(..if cpu.other.is_empty() { 7 } else { 8 }) {
        0..=2 => {
            let text = [spell(cpu.copy, scratch, "%1"), spell(cpu.add, "%0", scratch)];
            ("x += y", text.join("; "), r#""+r"(x) : "r"(y)"#)
        }
        3 => {
            let text = [spell(cpu.add, "%1", "%1"), spell(cpu.add, "%0", "%1")];
            ("x += 2 * y", text.join("; "), r#""+&r"(x) : "r"(y)"#)
        }
        4 => {
            let text = [spell(cpu.copy, "%0", "%1"), spell(cpu.add, "%0", "%2")];
            ("x += y", text.join("; "), r#""=r"(x) : "r"(x), "r"(y)"#)
        }
        5 => ("*p = y", spell(cpu.store, "%0", "%1"), r#": "BASE"(p), "r"(y)"#),
        6 => ("x = *p", spell(cpu.load, "%0", "%1"), r#""=r"(x) : "BASE"(p)"#),
        _ => ("", cpu.other.into(), r#""+r"(x)"#),
    };
    // Equal statements are hard to tell apart, and rare.
    let text = if rng.usize(..8) > 0 { format!("{text}; {}:", rng.u16(..)) } else { text };
    let (operands, volatile) =
        (operands.replace("BASE", cpu.base), ["", "volatile"][rng.usize(..2)]);
    format!(
        "\n#ifdef REFERENCE\n{meaning};\n#else\n__asm__ {volatile}(\"{text}\" : {operands});\n#endif\nreturn x;"
    )
}

/// A function that keeps some values across a call of `callee`.
fn caller(rng: &mut Rng, callee: impl Fn(&mut Rng, &[String]) -> String) -> String {
    let mut values =
        Vec::from_iter(["a", "b", "c", "d"][..rng.usize(2..=4)].iter().map(|it| it.to_string()));
    let (mut text, pick) =
        (String::new(), |rng: &mut Rng, all: &[String]| all[rng.usize(..all.len())].clone());
    for index in 0..[0, 0, 1, 3, 6, 12, 24][rng.usize(..7)] {
        let _ = write!(
            text,
            "word v{index} = source[{}] * {} + {}; ",
            index % 4,
            2 * index + 1,
            pick(rng, &values)
        );
        values.push(format!("v{index}"));
    }
    let [one, two, three] = [(); 3].map(|()| pick(rng, &values));
    let (before, after) = match rng.usize(..8) {
        0 => (format!("cell[1] = {one};"), "r += cell[1]; cell[1] = 0;".into()),
        1 => ("r = cell[1];".into(), "r = r * 3 + cell[1];".into()),
        2 => (format!("volatile word kept = {one};"), "r += kept;".into()),
        3 => (String::new(), format!("r += outside({one}, {two}, r);")),
        4 => (format!("r = outside({one}, {two}, {three});"), String::new()),
        5 => (
            format!("int less = (unsigned){one} < (unsigned){two}; a = less ? a : b * 5;"),
            "r += less;".into(),
        ),
        _ => Default::default(),
    };
    let call = format!("r += {};", callee(rng, &values));
    let call = match rng.usize(..8) {
        0 => format!("for (word i = source[0] % 4; i; i--) {{ r *= 3; {call} }}"),
        1 => format!("if ({three} & 4) {call}"),
        2 => format!(
            "{call} switch ({three} % 8) {{ case 0: r += {one}; break; case 1: r *= {two}; break; \
             case 2: r ^= a; break; case 3: r -= b; break; case 4: r *= 9; break; case 5: r = ~r; }}"
        ),
        3 => format!("{call} r += {};", callee(rng, &values)),
        _ => call,
    };
    let later =
        values.iter().filter(|_| rng.usize(..4) > 0).map(|it| format!("r = r * 33 + {it}; "));
    format!("word r = 0; {text}{before} {call} {after} {}return r;", later.collect::<String>())
}

/// One case, on seven lines.
fn case(cpu: &Cpu, rng: &mut Rng, index: usize) -> String {
    let arguments = |rng: &mut Rng, values: &[String], count| {
        // With equal values, a wrong program might give the right result.
        let chosen = Vec::from_iter((0..count).map(|_| &values[rng.usize(..values.len())]));
        let distinct = chosen.iter().enumerate().map(|(at, it)| {
            if chosen[..at].contains(it) { format!("{it} + {at}") } else { it.to_string() }
        });
        Vec::from_iter(distinct).join(", ")
    };
    let linkage = |rng: &mut Rng| {
        [
            "static inline",
            "static inline",
            "static __attribute__((noinline))",
            "__attribute__((noinline))",
        ][rng.usize(..4)]
    };
    let (first, second) = (linkage(rng), linkage(rng));
    let block = block(cpu, rng);
    let inner =
        caller(rng, |rng, values| format!("block{index}({}, &cell[1])", arguments(rng, values, 2)));
    let outer = match rng.bool() {
        true => caller(rng, |rng, values| format!("inner{index}({})", arguments(rng, values, 4))),
        false => format!("return inner{index}(a, b, c, d);"),
    };
    let head = "(word a, word b, word c, word d)";
    format!(
        "{first} word block{index}(word x, word y, word *p) {{ {block} }} \
         {second} word inner{index}{head} {{ {inner} }} word case{index}{head} {{ {outer} }}\n"
    )
}

fn check(cpu: &Cpu) {
    let gcc = format!("{}-gcc", cpu.triple);
    if !have_tools(&[&gcc, "gcc", "clang-22", cpu.qemu]) {
        return;
    }
    let number = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let (seed, count) = (number("ASMLENS_SEED", 1), number("ASMLENS_CASES", 16));
    let (scratch, mut rng) = (Scratch::default(), Rng::with_seed(seed as u64));
    scratch.write("main.c", MAIN);
    scratch.shell(&format!("gcc -c main.c -o host.o && {gcc} -c main.c")).success();
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    for compiler in [gcc.clone(), format!("clang-22 --target={}", cpu.triple)] {
        let level = ["-O2", "-O2", "-O1", "-Os", "-O3", "-O2 -g -fPIC"][rng.usize(..6)];
        let cases = Vec::from_iter((0..count).map(|index| case(cpu, &mut rng, index)));
        let names: String = (0..count).map(|index| format!("case{index}, ")).collect();
        let table = format!("word (*const cases[])(word, word, word, word) = {{{names}0}};\n");
        scratch.write("cases.c", [PRELUDE, &cases.concat(), &table].concat());
        let right =
            scratch.shell("gcc -w -DREFERENCE cases.c host.o -o right && ./right").success();
        let build = format!("{compiler} -w {level} -c cases.c && {gcc} -static cases.o main.o");
        let seen = scratch.shell(&format!("{build} && {} ./a.out", cpu.qemu)).success();
        let is_wrong =
            Vec::from_iter(right.lines().zip(seen.lines()).map(|(right, seen)| right != seen));
        assert_eq!(is_wrong.len(), count);

        let (program, flags) = compiler.split_once(' ').unwrap_or((&compiler, ""));
        let lint = format!(
            "CC={program} $ASMLENS lint --confirm --format json cases.c -- {flags} {level}"
        );
        let found = findings(&scratch.shell(&lint));
        for (index, case) in cases.iter().enumerate() {
            let line = PRELUDE.lines().count() + 7 * index + 5;
            let own = || found.iter().filter(|it| it["line"] == line);
            let gravest = ["live", "unknown", "latent"]
                .into_iter()
                .find_map(|name| own().find(|it| status(it) == name));
            let Some(finding) = gravest else {
                assert!(!is_wrong[index], "no finding in {case}");
                continue;
            };
            // What the convention lets a caller keep, these callers may not.
            let is_for_callers =
                finding["in_build"]["reason"].as_str().unwrap().contains("for its callers");
            let is_refuted = match status(finding) {
                "latent" => is_wrong[index],
                "live" => !is_wrong[index] && !is_for_callers,
                _ => false,
            };
            assert!(
                !is_refuted,
                "{compiler} {level}, seed {seed}: {}\n{case}",
                finding["in_build"]
            );
            *counts.entry(status(finding).to_owned()).or_default() += 1;
        }
    }
    println!("{}: {counts:?}", cpu.triple);
    let count = |status| counts.get(status).copied().unwrap_or(0);
    assert!(count("live").min(count("latent")) > 2, "{counts:?}");
    assert!(count("unknown") <= count("live") + count("latent"), "{counts:?}");
}

#[test]
fn x86_64() {
    check(&Cpu {
        triple: "x86_64-linux-gnu",
        qemu: "env",
        copy: "mov S, D",
        add: "add S, D",
        store: "mov S, (D)",
        load: "mov (S), D",
        base: "r",
        scratch: "%%rax %%rbx %%rcx %%rdx %%rsi %%rdi %%r8 %%r9 %%r11 %%r12 %%r15",
        other: "push %0; push %0; pop %0; pop %0",
    });
}

#[test]
fn i686() {
    check(&Cpu {
        triple: "i686-linux-gnu",
        qemu: "qemu-i386",
        copy: "mov S, D",
        add: "add S, D",
        store: "mov S, (D)",
        load: "mov (S), D",
        base: "r",
        scratch: "%%eax %%ebx %%ecx %%edx %%esi %%edi",
        other: "",
    });
}

#[test]
fn aarch64() {
    check(&Cpu {
        triple: "aarch64-linux-gnu",
        qemu: "qemu-aarch64",
        copy: "mov D, S",
        add: "add D, D, S",
        store: "str S, [D]",
        load: "ldr D, [S]",
        base: "r",
        scratch: "x0 x1 x2 x3 x4 x8 x9 x10 x16 x19 x20 x30",
        other: "cmp %0, %0",
    });
}

#[test]
fn arm() {
    check(&Cpu {
        triple: "arm-linux-gnueabihf",
        qemu: "qemu-arm",
        copy: "mov D, S",
        add: "add D, D, S",
        store: "str S, [D]",
        load: "ldr D, [S]",
        base: "r",
        scratch: "r0 r1 r2 r3 r4 r5 r8 r12 lr",
        other: "cmp %0, %0",
    });
}

#[test]
fn riscv64() {
    check(&Cpu {
        triple: "riscv64-linux-gnu",
        qemu: "qemu-riscv64",
        copy: "mv D, S",
        add: "add D, D, S",
        store: "sd S, 0(D)",
        load: "ld D, 0(S)",
        base: "r",
        scratch: "a0 a1 a2 a3 a4 a5 a6 t0 t1 s1 s2 ra",
        other: "",
    });
}

#[test]
fn powerpc64le() {
    check(&Cpu {
        triple: "powerpc64le-linux-gnu",
        qemu: "qemu-ppc64le",
        copy: "mr D, S",
        add: "add D, D, S",
        store: "std S, 0(D)",
        load: "ld D, 0(S)",
        base: "b",
        scratch: "3 4 5 6 7 8 9 10 11 29 30",
        other: "cmpd %0, %0",
    });
}

#[test]
fn s390x() {
    check(&Cpu {
        triple: "s390x-linux-gnu",
        qemu: "qemu-s390x",
        copy: "lgr D, S",
        add: "agr D, S",
        store: "stg S, 0(D)",
        load: "lg D, 0(S)",
        base: "a",
        scratch: "%%r1 %%r2 %%r3 %%r4 %%r5 %%r6 %%r10 %%r12 %%r14",
        other: "cgr %0, %0",
    });
}

#[test]
fn mips64el() {
    check(&Cpu {
        triple: "mips64el-linux-gnuabi64",
        qemu: "qemu-mips64el",
        copy: "move D, S",
        add: "daddu D, D, S",
        store: "sd S, 0(D)",
        load: "ld D, 0(S)",
        base: "r",
        scratch: "$2 $3 $4 $5 $6 $7 $8 $12 $16 $17 $25 $31",
        other: "",
    });
}
