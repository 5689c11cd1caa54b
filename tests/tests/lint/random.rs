//! Random blocks that declare just what they need get no warning, and get one when they lose any
//! one declaration.

use std::collections::BTreeSet;

use asmlens_tests::Scratch;
use fastrand::Rng;

use crate::{faults, lint};

const BLOCKS: usize = 100;

/// A CPU's instructions. `S` is a source, `D` a destination, `L` a label, and `@` starts a register.
struct Cpu {
    targets: [&'static str; 2],
    scratch: &'static [&'static str],
    /// Each as a clobber names it, and as these instructions do.
    vectors: &'static [(&'static str, &'static str)],
    copy: &'static str,
    /// None changes the flags, unless `always_changes_flags`.
    arithmetic: &'static [&'static str],
    always_changes_flags: bool,
    /// Each changes the flags, if there are any.
    skip_if_zero: &'static str,
    count_down: &'static str,
    has_flags: bool,
    load: &'static str,
    store: &'static str,
    /// `V` is a vector or floating-point register.
    through_vector: &'static str,
    through_stack: &'static str,
    /// It reads a clock into the first of these registers.
    clock: Option<(&'static str, &'static [&'static str])>,
    /// The constraint and the class of a register that can be a base.
    base: [&'static str; 2],
    /// What Rust names in order to give up the flags, where `preserves_flags` is not about them.
    flags_register: Option<&'static str>,
}

const X86_64: Cpu = Cpu {
    targets: ["x86_64-linux-gnu", "x86_64-unknown-linux-gnu"],
    scratch: &["rax", "rcx", "rdx", "rsi", "r8", "r11", "r12", "r15"],
    vectors: &[("xmm0", "@xmm0"), ("xmm7", "@xmm7"), ("xmm15", "@xmm15")],
    copy: "mov S, D",
    arithmetic: &["add S, D", "xor S, D", "sub S, D", "imul S, D", "or S, D"],
    always_changes_flags: true,
    skip_if_zero: "test S, S; jz L",
    count_down: "dec D; jnz L",
    has_flags: true,
    load: "add (S), D",
    store: "mov S, (D)",
    through_vector: "movq S, V; psllq $1, V; movq V, D",
    through_stack: "push S; pop D",
    clock: Some(("rdtsc", &["rax", "rdx"])),
    base: ["r", "reg"],
    flags_register: None,
};

const MIPS64: Cpu = Cpu {
    targets: ["mips64el-linux-gnuabi64", "mips64-unknown-linux-gnuabi64"],
    scratch: &["$2", "$8", "$16", "$23", "$25"],
    vectors: &[("$f0", "$f0"), ("$f24", "$f24")],
    copy: "move D, S",
    arithmetic: &["daddu D, S", "xor D, D, S", "dsllv D, D, S"],
    always_changes_flags: false,
    skip_if_zero: "beqz S, L",
    count_down: "daddiu D, D, -1; bnez D, L",
    has_flags: false,
    load: "ld D, 0(S)",
    store: "sd S, 8(D)",
    through_vector: "dmtc1 S, V; dmfc1 D, V",
    through_stack: "daddiu $sp, -16; sd S, 0($sp); ld D, 0($sp); daddiu $sp, 16",
    clock: Some(("rdhwr $2, $2", &["$2"])),
    ..X86_64
};

const CPUS: [Cpu; 10] = [
    X86_64,
    Cpu {
        targets: ["i686-linux-gnu", "i686-unknown-linux-gnu"],
        scratch: &["eax", "edx"],
        vectors: &[("xmm0", "@xmm0"), ("xmm7", "@xmm7")],
        through_vector: "movd S, V; pslld $1, V; movd V, D",
        clock: Some(("rdtsc", &["eax", "edx"])),
        ..X86_64
    },
    Cpu {
        targets: ["aarch64-linux-gnu", "aarch64-unknown-linux-gnu"],
        scratch: &["x0", "x7", "x9", "x16", "x20", "x28"],
        vectors: &[("v0", "d0"), ("v8", "d8"), ("v31", "d31")],
        copy: "mov D, S",
        arithmetic: &["add D, D, S", "eor D, D, S", "mul D, D, S", "orr D, D, S, lsl #3"],
        always_changes_flags: false,
        skip_if_zero: "cmp S, #0; b.eq L",
        count_down: "subs D, D, #1; b.ne L",
        has_flags: true,
        load: "ldr D, [S]",
        store: "str S, [D, #8]",
        through_vector: "fmov V, S; shl V, V, #1; fmov D, V",
        through_stack: "str S, [sp, #-16]!; ldr D, [sp], #16",
        clock: Some(("mrs x9, cntvct_el0", &["x9"])),
        ..X86_64
    },
    Cpu {
        targets: ["armv7-linux-gnueabihf", "armv7-unknown-linux-gnueabihf"],
        scratch: &["r0", "r3", "r4", "r8", "r12"],
        vectors: &[("s0", "s0"), ("s17", "s17")],
        copy: "mov D, S",
        arithmetic: &["add D, D, S", "eor D, D, S", "orr D, D, S, lsl #3"],
        always_changes_flags: false,
        skip_if_zero: "cmp S, #0; beq L",
        count_down: "subs D, D, #1; bne L",
        has_flags: true,
        load: "ldr D, [S]",
        store: "str S, [D, #4]",
        through_vector: "vmov V, S; vmov D, V",
        through_stack: "str S, [sp, #-8]!; ldr D, [sp], #8",
        clock: None,
        ..X86_64
    },
    Cpu {
        targets: ["riscv64-linux-gnu", "riscv64gc-unknown-linux-gnu"],
        scratch: &["t0", "t6", "a0", "a7", "s2", "s11"],
        vectors: &[("ft0", "ft0"), ("fs1", "fs1"), ("fa5", "fa5")],
        copy: "mv D, S",
        arithmetic: &["add D, D, S", "xor D, D, S", "mul D, D, S", "sll D, D, S"],
        always_changes_flags: false,
        skip_if_zero: "beqz S, L",
        count_down: "addi D, D, -1; bnez D, L",
        has_flags: false,
        load: "ld D, 0(S)",
        store: "sd S, 8(D)",
        through_vector: "fmv.d.x V, S; fmv.x.d D, V",
        through_stack: "addi sp, sp, -16; sd S, 0(sp); ld D, 0(sp); addi sp, sp, 16",
        clock: Some(("rdtime t0", &["t0"])),
        ..X86_64
    },
    Cpu {
        targets: ["powerpc64le-linux-gnu", "powerpc64-unknown-linux-gnu"],
        scratch: &["r3", "r9", "r12", "r14", "r28"],
        vectors: &[("f0", "0"), ("fr13", "13"), ("f31", "31")],
        copy: "mr D, S",
        arithmetic: &["add D, D, S", "xor D, D, S", "mulld D, D, S", "sld D, D, S"],
        always_changes_flags: false,
        skip_if_zero: "cmpdi S, 0; beq L",
        count_down: "addi D, D, -1; cmpdi D, 0; bne+ L",
        has_flags: true,
        load: "ld D, 0(S)",
        store: "std S, 8(D)",
        through_vector: "mtfprd V, S; mffprd D, V",
        through_stack: "stdu 1, -400(1); std S, 32(1); ld D, 32(1); addi 1, 1, 400",
        clock: Some(("mftb 9", &["r9"])),
        base: ["b", "reg_nonzero"],
        flags_register: Some("cr0"),
    },
    Cpu {
        targets: ["s390x-linux-gnu", "s390x-unknown-linux-gnu"],
        scratch: &["r0", "r1", "r5", "r6", "r13"],
        vectors: &[("f0", "@f0"), ("f8", "@f8"), ("f15", "15")],
        copy: "lgr D, S",
        arithmetic: &["msgr D, S", "msgfr D, S"],
        always_changes_flags: false,
        skip_if_zero: "cghi S, 0; je L",
        count_down: "aghi D, -1; jne L",
        has_flags: true,
        load: "lg D, 0(S)",
        store: "stg S, 8(D)",
        through_vector: "ldgr V, S; lgdr D, V",
        through_stack: "lay @r15, -168(@r15); stg S, 160(@r15); lg D, 160(@r15); la @r15, 168(@r15)",
        clock: None,
        base: ["a", "reg_addr"],
        flags_register: None,
    },
    Cpu {
        targets: ["loongarch64-linux-gnu", "loongarch64-unknown-linux-gnu"],
        scratch: &["$t0", "$t8", "$a0", "$r11", "$s0"],
        vectors: &[("$f0", "$fa0"), ("$fs1", "$f25")],
        copy: "move D, S",
        arithmetic: &["add.d D, D, S", "xor D, D, S", "mul.d D, D, S"],
        always_changes_flags: false,
        skip_if_zero: "beqz S, L",
        count_down: "addi.d D, D, -1; bnez D, L",
        has_flags: false,
        load: "ld.d D, S, 0",
        store: "st.d S, D, 8",
        through_vector: "movgr2fr.d V, S; movfr2gr.d D, V",
        through_stack: "addi.d $sp, $sp, -16; st.d S, $sp, 0; ld.d D, $sp, 0; addi.d $sp, $sp, 16",
        clock: Some(("rdtime.d $t0, $zero", &["$t0"])),
        ..X86_64
    },
    MIPS64,
    Cpu {
        targets: ["mips-linux-gnu", "mipsel-unknown-linux-gnu"],
        arithmetic: &["addu D, S", "xor D, D, S", "sllv D, D, S"],
        count_down: ".set noreorder; bnez D, L; addiu D, D, -1; .set reorder",
        load: "lw D, 0(S)",
        store: "sw S, 4(D)",
        through_vector: "mtc1 S, V; mfc1 D, V",
        through_stack: "addiu $sp, -8; sw S, 0($sp); lw D, 0($sp); addiu $sp, 8",
        ..MIPS64
    },
];

/// Something that a block must declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    EarlyOutput,
    Clobber(&'static str),
    CounterIsRead,
    CounterIsWritten,
    Flags,
    Reads,
    Writes,
    Stack,
    Volatile,
}

/// A template over the output `<o>`, the inputs `<p>` and `<b>` and the counter `<n>`, and its needs.
fn block(cpu: &Cpu, is_rust: bool, random: &mut Rng) -> (String, BTreeSet<Need>) {
    let fill = |form: &str, from: &str, to: &str| form.replace('S', from).replace('D', to);
    let has_sigil = cpu.always_changes_flags || cpu.base[0] != "r";
    let named = |register: &str| format!("{}{register}", if has_sigil { "@" } else { "" });
    let mut needs = BTreeSet::from([Need::EarlyOutput]);
    let (mut lines, mut changes_flags) =
        (vec![fill(cpu.copy, "<p>", "<o>")], cpu.always_changes_flags);
    for label in 2..random.usize(3..8) {
        let (scratch, combine) =
            (*random.choice(cpu.scratch).unwrap(), *random.choice(cpu.arithmetic).unwrap());
        let mut text = match (random.usize(..6), cpu.clock) {
            (0, _) => {
                needs.insert(Need::Reads);
                fill(cpu.load, "<p>", "<o>")
            }
            (1, _) => {
                needs.insert(Need::Writes);
                fill(cpu.store, "<o>", "<p>")
            }
            (2, _) => {
                let &(clobber, vector) = random.choice(cpu.vectors).unwrap();
                needs.insert(Need::Clobber(clobber));
                fill(cpu.through_vector, "<o>", "<o>").replace('V', vector)
            }
            // In C, x86-64 has a red zone that no declaration gives up.
            (3, _) if is_rust => {
                needs.insert(Need::Stack);
                fill(cpu.through_stack, "<o>", "<o>")
            }
            (4, Some((clock, registers))) => {
                needs.extend(registers.iter().map(|it| Need::Clobber(it)).chain([Need::Volatile]));
                format!("{clock}; {}", fill(combine, &named(registers[0]), "<o>"))
            }
            _ => {
                needs.insert(Need::Clobber(scratch));
                format!(
                    "{}; {}",
                    fill(cpu.copy, "<b>", &named(scratch)),
                    fill(combine, &named(scratch), "<o>")
                )
            }
        };
        match random.usize(..4) {
            0 => {
                text = format!(
                    "{}; {text}; {label}:",
                    fill(cpu.skip_if_zero, "<b>", "").replace('L', &format!("{label}f"))
                )
            }
            1 => {
                needs.extend([Need::CounterIsRead, Need::CounterIsWritten]);
                text = format!(
                    "{label}: {text}; {}",
                    fill(cpu.count_down, "", "<n>").replace('L', &format!("{label}b"))
                );
            }
            _ => {}
        }
        changes_flags |= cpu.has_flags && text.contains(':');
        lines.push(text);
    }
    lines.push(fill(cpu.arithmetic[0], "<b>", "<o>"));
    // C compilers for x86 take every block to change the flags.
    needs.extend((changes_flags && (is_rust || !cpu.always_changes_flags)).then_some(Need::Flags));
    (lines.join("; "), needs)
}

fn clobbers(needs: &BTreeSet<Need>) -> impl Iterator<Item = &'static str> {
    needs.iter().filter_map(|need| if let Need::Clobber(name) = need { Some(*name) } else { None })
}

fn c_function(cpu: &Cpu, number: usize, template: &str, needs: &BTreeSet<Need>) -> String {
    let has = |need| needs.contains(&need);
    let template = template.replace('<', "%[").replace('>', "]").replace('@', "%%");
    let (output, input) = match (has(Need::CounterIsRead), has(Need::CounterIsWritten)) {
        (true, true) => (r#", [n] "+&B"(n)"#, ""),
        (false, true) => (r#", [n] "=&B"(n)"#, ""),
        (true, false) => ("", r#", [n] "B"(n)"#),
        (false, false) => ("", ""),
    };
    let others = [("cc", has(Need::Flags)), ("memory", has(Need::Reads) || has(Need::Writes))];
    let clobbers = clobbers(needs).chain(others.into_iter().filter(|it| it.1).map(|it| it.0));
    format!(
        "long f{number}(long *p, long b, long n) {{ long o; __asm__ {}(\"{template}\" : [o] \"={}r\"(o){output} \
         : [p] \"B\"(p), [b] \"r\"(b){input} : {}); return o + n; }}\n",
        if has(Need::Volatile) { "volatile" } else { "" },
        if has(Need::EarlyOutput) { "&" } else { "" },
        clobbers.map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", "),
    )
    .replace("B\"", &format!("{}\"", cpu.base[0]))
}

fn rust_function(cpu: &Cpu, number: usize, template: &str, needs: &BTreeSet<Need>) -> String {
    let has = |need| needs.contains(&need);
    let template = template.replace('<', "{").replace('>', "}").replace('@', "%");
    let counter = match (has(Need::CounterIsRead), has(Need::CounterIsWritten)) {
        (true, true) => "n = inout(BASE) n,",
        (false, true) => "n = out(BASE) n,",
        (true, false) => "n = in(BASE) n,",
        (false, false) => "",
    };
    let options = [
        ("att_syntax", cpu.always_changes_flags),
        ("preserves_flags", !has(Need::Flags)),
        ("nostack", !has(Need::Stack)),
        ("nomem", !has(Need::Reads) && !has(Need::Writes)),
        ("readonly", has(Need::Reads) && !has(Need::Writes)),
        ("pure", !has(Need::Volatile) && !has(Need::Writes)),
    ];
    format!(
        "pub unsafe fn f{number}(p: *mut usize, b: usize, mut n: usize) -> usize {{ let o: usize; core::arch::asm!(\
         \"{template}\", o = {}(reg) o, p = in(BASE) p, b = in(reg) b, {counter} {} options({})); o + n }}\n",
        if has(Need::EarlyOutput) { "out" } else { "lateout" },
        (clobbers(needs).chain(cpu.flags_register.filter(|_| has(Need::Flags))))
            .map(|name| format!("out({name:?}) _, "))
            .collect::<String>(),
        options.iter().filter(|it| it.1).map(|it| it.0).collect::<Vec<_>>().join(", "),
    )
    .replace("BASE", cpu.base[1])
}

/// `needs` less one, so that the declarations change.
fn weakened(needs: &BTreeSet<Need>, is_rust: bool, random: &mut Rng) -> BTreeSet<Need> {
    let has = |need| needs.contains(&need);
    // One declaration stands for reading and writing, and `pure` goes with neither writing.
    let shows = |need: &&Need| match need {
        Need::Reads => !has(Need::Writes),
        Need::Writes => is_rust || !has(Need::Reads),
        Need::Volatile => !is_rust || !has(Need::Writes),
        _ => true,
    };
    let lost = *random.choice(needs.iter().filter(shows).collect::<Vec<_>>()).unwrap();
    needs.iter().copied().filter(|&need| need != lost).collect()
}

#[test]
fn no_correct_block_gets_a_warning_and_all_but_a_few_weakened_ones_do() {
    let (mut random, mut missed, mut total) = (Rng::with_seed(15), Vec::new(), 0);
    for (cpu, is_rust) in CPUS.iter().flat_map(|cpu| [(cpu, false), (cpu, true)]) {
        let mut lines = Vec::new();
        for _ in 0..BLOCKS {
            let (template, needs) = block(cpu, is_rust, &mut random);
            for needs in [needs.clone(), weakened(&needs, is_rust, &mut random)] {
                lines.push(match is_rust {
                    true => rust_function(cpu, lines.len(), &template, &needs),
                    false => c_function(cpu, lines.len(), &template, &needs),
                });
            }
        }
        let (scratch, name) = (Scratch::default(), if is_rust { "blocks.rs" } else { "blocks.i" });
        // Without it, a compiler for i686 has no vector registers to lose.
        let sse = if cpu.always_changes_flags && !is_rust {
            "__attribute__((target(\"sse2\"))) "
        } else {
            ""
        };
        scratch.write(name, lines.iter().map(|line| format!("{sse}{line}")).collect::<String>());
        let report = lint(&scratch, cpu.targets[usize::from(is_rust)], &[name]);
        assert_eq!(report["summary"]["analysed"], lines.len(), "{}", report["skipped"]);
        let mut is_warned = vec![false; lines.len()];
        for fault in faults(&report) {
            let index = fault["line"].as_u64().unwrap() as usize - 1;
            assert!(index % 2 == 1 && fault["severity"] == "warning", "{}{fault}", lines[index]);
            is_warned[index] = true;
        }
        total += BLOCKS;
        missed.extend(
            (1..lines.len())
                .step_by(2)
                .filter(|&it| !is_warned[it])
                .map(|it| lines[it - 1..=it].concat()),
        );
    }
    assert!(
        missed.len() * 1000 <= total * 2,
        "{} of {total}:\n{}",
        missed.len(),
        missed.join("\n")
    );
}
