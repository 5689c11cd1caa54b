//! Telling a CPU that is not supported, whose blocks are skipped, from a slip of the pen.

use asmlens_targets::Triple;

/// The other CPUs that GCC, LLVM and Rust name in triples.
const OTHER_CPUS: &str = "aarch64v8r alpha alphaev5 alphaev56 alphaev6 alphaev67 alphaev68 amdgcn \
    arc arc32 arc64 arceb asmjs avr avr32 bfin bpf bpfeb bpfel c6x cris crisv32 csky dxil e2k \
    epiphany fr30 frv ft32 h8300 hexagon hppa hppa1.1 hppa2.0 hppa64 i786 ia64 iq2000 kalimba kvx \
    lanai lm32 loongarch32 loongarch64 m32c m32r m68k m88k mcore microblaze microblazeel mips \
    mips64 mips64eb mips64el mips64r6 mips64r6el mipsallegrex mipsallegrexel mipseb mipsel \
    mipsisa32 mipsisa32r2 mipsisa32r6 mipsisa32r6el mipsisa64 mipsisa64r2 mipsisa64r6 \
    mipsisa64r6el mipsn32 mipsn32el mipsr6 mipsr6el mmix mn10300 moxie msp430 nds32be nds32le \
    nios2 nvptx nvptx64 or1k parisc parisc64 pdp11 powerpc powerpc64 powerpc64le powerpcle \
    powerpcspe ppc ppc32 ppc64 ppc64el ppc64le ppcle pru r600 riscv rl78 rs6000 rx s390 s390x sh \
    sh2 sh2eb sh3 sh3eb sh4 sh4a sh4aeb sh4eb sheb sparc sparc64 sparcel sparcv8 sparcv9 spir \
    spir64 spirv spirv32 spirv64 sw_64 systemz tic6x tilegx tricore v850 vax ve visium wasm32 \
    wasm32v1 wasm64 xcore xscale xstormy16 xtensa xtensaeb";

const USUAL_CPUS: [&str; 7] = ["x86_64", "i686", "aarch64", "arm", "thumb", "riscv32", "riscv64"];

pub(crate) fn is_unsupported_cpu(name: &str) -> bool {
    OTHER_CPUS.split_whitespace().any(|cpu| cpu == name)
}

/// Fails if the first part of `triple` is no CPU at all.
pub(super) fn check(triple: &str) -> Result<(), String> {
    match triple.parse::<Triple>() {
        Err(error) if !is_unsupported_cpu(&error.cpu) => {
            let known = OTHER_CPUS.split(' ').chain(USUAL_CPUS);
            Err(format!("target `{triple}`: {}", super::unknown("CPU", &error.cpu, known)))
        }
        _ => Ok(()),
    }
}
