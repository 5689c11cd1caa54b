//! Correct x86-64 inputs of any size. No two statements are alike, so that no cache can help.

use std::io::{self, Write};

use fastrand::Rng;

const STACK_NOTE: &str = ".section .note.GNU-stack, \"\", @progbits";

/// Functions with line tables, frames, strings and debug info, in the manner of gcc.
pub(super) fn compiler_output(out: &mut dyn Write, kilobytes: u32) -> io::Result<()> {
    let mut rng = Rng::with_seed(1);
    writeln!(out, "\t.file 1 \"program.c\"")?;
    let (mut written, mut function, mut text) = (0, 0, Vec::new());
    while written < kilobytes as usize * 1000 {
        text.clear();
        write_function(&mut text, &mut rng, function)?;
        out.write_all(&text)?;
        written += text.len();
        function += 1;
    }
    Ok(())
}

fn write_function(out: &mut dyn Write, rng: &mut Rng, index: u32) -> io::Result<()> {
    const STEPS: u32 = 30;
    let name = format!("function_{index}");
    writeln!(out, "\t.text\n\t.p2align 4\n\t.globl\t{name}\n\t.type\t{name}, @function")?;
    writeln!(out, "{name}:\n\t.cfi_startproc\n\tpushq\t%rbx\n\t.cfi_def_cfa_offset 16")?;
    let labels = index * STEPS..(index + 1) * STEPS;
    for label in labels.clone() {
        writeln!(out, ".LVL{label}:\n\t.loc 1 {} {}", label + 1, rng.u32(1..80))?;
        writeln!(out, "\tmovq\t{}(%rdi), %rbx\n\tcmpq\t%rbx, %rax", rng.u32(0..64) * 8)?;
        writeln!(out, "\tjne\t.LVL{}", rng.u32(labels.clone()))?;
    }
    writeln!(out, "\tcall\tfunction_{}@PLT\n\tpopq\t%rbx\n\tret", rng.u32(0..=index))?;
    writeln!(out, "\t.cfi_endproc\n\t.size\t{name}, .-{name}")?;
    writeln!(out, "\t.section\t.debug_loclists,\"\",@progbits")?;
    for label in labels {
        writeln!(out, "\t.byte\t0x4\n\t.uleb128 .LVL{label}-{name}\n\t.long\t{:#x}", rng.u16(..))?;
    }
    writeln!(out, "\t.section\t.debug_str,\"MS\",@progbits,1")?;
    writeln!(out, ".LASF{index}:\n\t.string\t\"{name}\"")
}

/// Half of them defined and half undefined, in no order.
pub(super) fn symbols(out: &mut dyn Write, count: u32) -> io::Result<()> {
    let mut rng = Rng::with_seed(1);
    (0..count / 2).try_for_each(|_| {
        let [defined, needed] = [rng.u64(..), rng.u64(..)];
        writeln!(out, ".globl s{defined:x}\ns{defined:x}: call s{needed:x}")
    })
}

/// One block in which every fourth instruction branches, forwards or backwards.
pub(super) fn branches(out: &mut dyn Write, instructions: u32) -> io::Result<()> {
    let mut rng = Rng::with_seed(1);
    let labels = instructions / 4;
    writeln!(out, "long f(long a, long b) {{ __asm__(")?;
    for label in 0..labels {
        let (number, target) = (rng.u32(1..1000), rng.u32(0..labels));
        let work = format!("movq %0, %%rdx; addq ${number}, %%rdx; xorq %%rdx, %1");
        writeln!(out, r#"".L{label}_%=: {work}; jnz .L{target}_%=\n""#)?;
    }
    writeln!(out, r#": "+r"(a), "+r"(b) :: "rdx"); return a + b; }}"#)
}

/// Functions of 40 instructions, each of which calls an earlier one.
pub(crate) fn many_functions(out: &mut dyn Write, count: u32) -> io::Result<()> {
    let mut rng = Rng::with_seed(1);
    (0..count).try_for_each(|index| write_routine(out, &mut rng, index, 40))?;
    writeln!(out, "{STACK_NOTE}")
}

pub(super) fn long_function(out: &mut dyn Write, instructions: u32) -> io::Result<()> {
    write_routine(out, &mut Rng::with_seed(1), 0, instructions)?;
    writeln!(out, "{STACK_NOTE}")
}

/// A function with a frame, in which every fourth instruction branches, forwards or backwards.
fn write_routine(out: &mut dyn Write, rng: &mut Rng, index: u32, size: u32) -> io::Result<()> {
    writeln!(out, ".globl f{index}; .type f{index}, @function\nf{index}: .cfi_startproc")?;
    writeln!(out, "pushq %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16")?;
    for label in 0..size / 4 {
        let (number, target) = (rng.u32(1..1000), rng.u32(0..size / 4));
        let work = format!("movq (%rdi), %rbx; addq ${number}, %rbx; xorq %rbx, %rsi");
        writeln!(out, ".L{index}_{label}: {work}; jnz .L{index}_{target}")?;
    }
    writeln!(out, "call f{}@PLT\npopq %rbx; .cfi_def_cfa_offset 8", rng.u32(0..=index))?;
    writeln!(out, "ret\n.cfi_endproc\n.size f{index}, . - f{index}")
}

pub(super) fn c_statements(out: &mut dyn Write, count: u32) -> io::Result<()> {
    (0..count).try_for_each(|n| {
        let statement = format!(r#"__asm__("addq ${n}, %0; xorq %1, %0" : "+&r"(a) : "r"(b))"#);
        writeln!(out, "long f{n}(long a, long b) {{ {statement}; return a; }}")
    })
}

pub(crate) fn rust_statements(out: &mut dyn Write, count: u32) -> io::Result<()> {
    (0..count).try_for_each(|n| {
        let statement = format!(r#"core::arch::asm!("add {{0}}, {n}", inout(reg) a)"#);
        writeln!(out, "pub fn f{n}(mut a: u64) -> u64 {{ unsafe {{ {statement} }}; a }}")
    })
}

/// A file that calls an earlier one, with asm of its own and asm that a header would give to all.
pub(super) fn unit(index: u32) -> String {
    let earlier = index / 2;
    format!(
        r#"asm(".pushsection .text; .globl leap_{index}; leap_{index}: ret; .popsection");
long step_{earlier}(long *);
long step_{index}(long *p) {{
  asm volatile("1: cmpq $0, %0; jne 1b" :: "m"(*p));
  asm volatile("addq ${index}, %0" : "+m"(*p));
  return *p > 0 ? step_{earlier}(p + 1) + 1 : 0;
}}
"#
    )
}
