//! Whatever is wrong with a block, and however it is laid out, fixing it comes to an end at code
//! that compiles.

use asmlens_tests::{Scratch, require};
use fastrand::Rng;

use crate::LINT;

const BLOCKS: usize = 60;

/// In AT&T syntax. `<0>` is an output, `<1>` and `<2>` are inputs, and `@` starts a register.
const INSTRUCTIONS: [&str; 12] = [
    "addq <1>, <0>",
    "cqto",
    "decq <2>",
    "imulq <2>, <0>",
    "leaq 8(<1>), @r9",
    "movq (<1>), <0>",
    "movq <0>, (<2>)",
    "movq <2>, @r10",
    "pxor @xmm3, @xmm3",
    "rdtsc",
    "shlq $3, <1>",
    "xchgq <1>, <2>",
];

/// Lines that start by writing the output, with operands and registers in the given spelling.
fn template(rng: &mut Rng, [open, close, register]: [&str; 3]) -> Vec<String> {
    let chosen = (0..rng.usize(1..5)).map(|_| rng.choice(INSTRUCTIONS).unwrap());
    let lines = ["movq <1>, <0>", "movq <2>, @rax"].into_iter().chain(chosen);
    lines.map(|line| line.replace('<', open).replace('>', close).replace('@', register)).collect()
}

fn gap(rng: &mut Rng) -> &'static str {
    rng.choice([" ", "", "\n        ", "\r\n\t", " /* : , */ ", " // why\n    "]).unwrap()
}

fn some_of<'a>(rng: &mut Rng, all: &[&'a str]) -> Vec<&'a str> {
    all.iter().copied().filter(|_| rng.bool()).collect()
}

fn c_function(rng: &mut Rng, number: usize) -> String {
    let is_named = rng.bool();
    let lines = template(rng, if is_named { ["%[x", "]", "%%"] } else { ["%", "", "%%"] });
    let name = |index| if is_named { format!("[x{index}] ") } else { String::new() };
    let (gap, qualifier) = (gap(rng), rng.choice(["", " volatile"]).unwrap());
    let text = lines.join(&format!("\\n\\t\"{gap}\""));
    let output = format!("{}\"{}r\"(out)", name(0), rng.choice(["=", "=&", "+"]).unwrap());
    let inputs = format!("{}\"r\"(a),{gap}{}\"r\"(b + 1)", name(1), name(2));
    let clobbers = some_of(rng, &["\"cc\"", "\"rdx\"", "\"memory\""]).join(", ");
    let colon = if clobbers.is_empty() && rng.bool() { "" } else { ": " };
    format!(
        "long f{number}(long a, long *b) {{\n    long out = 0;\n    __asm__{qualifier}(\"{text}\"\
         {gap}: {output}{gap}: {inputs}{gap}{colon}{clobbers});\n    return out + a;\n}}\n"
    )
}

fn rust_function(rng: &mut Rng, number: usize) -> String {
    let lines = template(rng, ["{", "}", "%"]);
    let mut arguments: Vec<_> = lines.iter().map(|line| format!("{line:?}")).collect();
    arguments.push(format!("{}(reg) out", rng.choice(["out", "lateout", "inlateout"]).unwrap()));
    arguments.extend(["in(reg) a".into(), "in(reg) b.add(1)".into()]);
    arguments.extend(rng.bool().then(|| "out(\"rdx\") _".into()));
    let mut options = some_of(rng, &["nostack", "preserves_flags"]);
    let memory: [&[_]; 4] = [&[], &["nomem"], &["readonly", "pure"], &["pure", "nomem"]];
    options.extend(rng.choice(memory).unwrap());
    options.push("att_syntax");
    rng.shuffle(&mut options);
    let lists = options.chunks(rng.usize(1..6));
    arguments.extend(lists.map(|list| format!("options({})", list.join(", "))));
    let arguments = arguments.join(&format!(",{}", gap(rng))) + rng.choice(["", ","]).unwrap();
    format!(
        "pub unsafe fn f{number}(a: u64, b: *mut u64) -> u64 {{\n    let mut out = 0u64;\n    \
         core::arch::asm!({arguments});\n    out + a\n}}\n"
    )
}

fn converges(name: &str, function: fn(&mut Rng, usize) -> String, compile: &str) {
    let mut rng = Rng::with_seed(1);
    let source: String = (0..BLOCKS).map(|number| function(&mut rng, number)).collect();
    let scratch = Scratch::default();
    scratch.write(name, &source);
    scratch.shell(compile).success();
    assert_eq!(scratch.shell(&format!("{LINT} {name}")).status, 1);

    for options in ["--fix", "--fix --unsafe-fixes"] {
        let outcome = scratch.shell(&format!("{LINT} {name} {options}"));
        assert!(outcome.status < 2, "{outcome:?}");
        let fixed = String::from_utf8(scratch.read(name)).unwrap();
        scratch.shell(compile).success();
        scratch.shell(&format!("{LINT} {name} {options}"));
        assert_eq!(String::from_utf8(scratch.read(name)).unwrap(), fixed);
        for comment in ["/* : , */", "// why"] {
            assert_eq!(fixed.matches(comment).count(), source.matches(comment).count());
        }
    }
    scratch.shell(&format!("{LINT} {name}")).success();
}

#[test]
fn fixes_converge_in_c() {
    require!("clang-22");
    converges("blocks.c", c_function, "clang-22 --target=x86_64-linux-gnu -O2 -c blocks.c");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "compiles x86-64 code")]
fn fixes_converge_in_rust() {
    require!("rustc");
    converges(
        "blocks.rs",
        rust_function,
        "rustc --edition 2021 --crate-type lib --emit obj blocks.rs",
    );
}
