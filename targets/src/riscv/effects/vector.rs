//! The vector extension, whose mnemonics say what shape each operand has.
//!
//! How many registers an operand spans depends on the vector type. Where that is unknown, it is at
//! least what the smallest type gives, and at most what the registers' numbers allow: a group
//! starts at a multiple of its size.

use asmlens_mc::OperandKind;

use super::forms::Values;
use super::matcher::Matcher;
use super::vector_type::VectorType;
use super::{EffectsBuilder, VECTOR_BITS};
use crate::effects::{Bank, Flags, Operation, Reg, RegSet, Transfer, Unmatched, When};
use crate::riscv::machine::reg;

/// Instructions on elements of one size, or as their `w`, `n` and suffix say.
const INTEGER: &str = "vadd vsub vrsub vneg vwaddu vwadd vwsubu vwsub vwcvt vwcvtu vzext vsext vadc \
    vsbc vand vor vxor vnot vsll vsrl vsra vnsrl vnsra vncvt vminu vmin vmaxu vmax vmul vmulh \
    vmulhu vmulhsu vdivu vdiv vremu vrem vwmul vwmulu vwmulsu vmerge vmv vsaddu vsadd vssubu vssub \
    vaaddu vaadd vasubu vasub vsmul vssrl vssra vnclipu vnclip vslideup vslidedown vslide1up \
    vslide1down vrgather vrgatherei16 vcompress viota vid vcpop vpopc vfirst vandn vbrev vbrev8 \
    vrev8 vclz vctz vrol vror vwsll vclmul vclmulh vaeskf1 vsm3me vsm4k";
const FLOAT: &str = "vfadd vfsub vfrsub vfwadd vfwsub vfmul vfdiv vfrdiv vfwmul vfsqrt vfrsqrt7 \
    vfrec7 vfrsqrte7 vfrece7 vfmin vfmax vfcvt vfwcvt vfncvt";
/// On floats, but raising no exception.
const FLOAT_BITS: &str =
    "vfsgnj vfsgnjn vfsgnjx vfneg vfabs vfclass vfmerge vfmv vfslide1up vfslide1down";
/// These read their destination.
const ACCUMULATING: &str = "vmacc vnmsac vmadd vnmsub vwmaccu vwmacc vwmaccsu vwmaccus vfmacc \
    vfnmacc vfmsac vfnmsac vfmadd vfnmadd vfmsub vfnmsub vfwmacc vfwnmacc vfwmsac vfwnmsac vghsh \
    vgmul vaesef vaesem vaesdf vaesdm vaesz vaeskf2 vsha2ms vsha2ch vsha2cl vsm3c vsm4r";
/// These write a mask, which is one register.
const COMPARING: &str = "vmseq vmsne vmsltu vmslt vmsleu vmsle vmsgtu vmsgt vmsgeu vmsge vmadc \
    vmsbc vmfeq vmfne vmflt vmfle vmfgt vmfge";
/// Every operand of these is a mask.
const ON_MASKS: &str = "vmand vmnand vmandn vmxor vmor vmnor vmorn vmxnor vmmv vmnot vmclr vmset vmsbf vmsif vmsof \
    vmandnot vmornot";
const REDUCING: &str = "vredsum vredmaxu vredmax vredminu vredmin vredand vredor vredxor vwredsumu \
    vwredsum vfredosum vfredusum vfredmax vfredmin vfwredosum vfwredusum vfredsum vfwredsum";
const SATURATING: &str = "vsaddu vsadd vssubu vssub vsmul vnclipu vnclip";

impl EffectsBuilder<'_> {
    pub(super) fn add_vector(
        &mut self,
        matcher: &Matcher<'_>,
        current: &mut Option<VectorType>,
    ) -> Result<(), Unmatched> {
        let mnemonic = matcher.instruction.mnemonic;
        let known = match (mnemonic.as_str(), *current) {
            ("vsetvli" | "vsetivli" | "vsetvl", _) => self.add_configuration(matcher, current),
            (_, Some(shape)) => self.add_typed(matcher, shape),
            (_, None) => self.add_untyped(matcher),
        };
        known.ok_or_else(|| Unmatched::Unknown(format!("vector instruction `{mnemonic}`")))
    }

    fn add_typed(&mut self, matcher: &Matcher<'_>, shape: VectorType) -> Option<()> {
        let mnemonic = &matcher.instruction.mnemonic;
        let (name, suffix) = mnemonic.split_once('.').unwrap_or((mnemonic, ""));
        match matcher.instruction.operands.get(1).map(|it| &it.kind) {
            Some(OperandKind::Memory(_)) => self.add_vector_move(matcher, name, shape),
            _ => self.add_vector_operation(matcher, name, suffix, shape),
        }
    }

    /// Takes the effects of the smallest type, and notes what more a larger one would write.
    fn add_untyped(&mut self, matcher: &Matcher<'_>) -> Option<()> {
        self.add_typed(matcher, VectorType { element: 6, group: -3 })?;
        self.effects.transfers.retain(|it| !matches!(it.operation, Operation::SignExtend(..)));
        let written = |builder: &Self| {
            let registers = builder.effects.writes.iter().map(|it| it.slice.reg);
            registers.filter(|it| it.bank == Bank::Vector).fold(0, |all, it| all | 1 << it.number)
        };
        let mut spilled = 0_u32;
        // The size of an element matters where the mnemonic gives another, as a load's does.
        for (element, group) in
            (0..=3).flat_map(|group| (3..=6).map(move |element| (element, group)))
        {
            let mut larger = Self::new(self.xlen, self.text);
            larger.add_typed(matcher, VectorType { element, group })?;
            spilled |= if larger.is_misaligned { 0 } else { written(&larger) & !written(self) };
        }
        self.effects.may_spill_into = (spilled != 0).then(|| RegSet::new(Bank::Vector, spilled));
        Some(())
    }

    fn add_configuration(
        &mut self,
        matcher: &Matcher<'_>,
        current: &mut Option<VectorType>,
    ) -> Option<()> {
        let (mut element, mut group) = (None, 0);
        for (index, operand) in matcher.instruction.operands.iter().enumerate().skip(1) {
            if let Some(number) = matcher.register(index, Bank::General) {
                self.read_integer(number, self.xlen);
            }
            match &operand.kind {
                OperandKind::Immediate(_) if index == 2 => {
                    let known = matcher.value(operand).as_constant().map(VectorType::decode);
                    (element, group) = (known.map(|it| it.element), known.map_or(0, |it| it.group));
                }
                OperandKind::Keyword(word) => {
                    let power = |prefix| {
                        Some(word.strip_prefix(prefix)?.parse::<u8>().ok()?.checked_ilog2()? as i32)
                    };
                    element = power("e").or(element);
                    group = power("m").or(power("mf").map(|it| -it)).unwrap_or(group);
                }
                _ => {}
            }
        }
        *current = element.map(|element| VectorType { element, group });
        self.effects.flags_written = Flags::VECTOR_STATE;
        self.write_integer(matcher.register(0, Bank::General)?, None);
        Some(())
    }

    /// The registers in a group that starts at `first`, and has `count` by the vector type.
    ///
    /// One that cannot start there stands in for an operand of inline asm, and so for all its group.
    fn span(&mut self, first: u8, count: u8) -> u8 {
        let is_aligned = first.is_multiple_of(count);
        self.is_misaligned |= !is_aligned;
        if is_aligned { count } else { 1 }
    }

    fn group(first: u8, count: u8) -> impl Iterator<Item = crate::effects::Slice> {
        (first..first.saturating_add(count).min(32))
            .map(|number| Reg::new(Bank::Vector, number).low(VECTOR_BITS))
    }

    /// Reads each register from operand `from` on; `count` gives a vector group's size.
    fn read_operands(&mut self, matcher: &Matcher<'_>, from: usize, count: impl Fn(usize) -> u8) {
        for (index, operand) in matcher.instruction.operands.iter().enumerate().skip(from) {
            let Some(reg) = operand.register().map(reg) else { continue };
            match reg.bank {
                Bank::General => self.read_integer(reg.number, self.xlen),
                Bank::Float => self.read(reg.low(64)),
                _ => {
                    let count = if operand.mask.is_some() { 1 } else { count(index) };
                    let count = self.span(reg.number, count);
                    Self::group(reg.number, count).for_each(|slice| self.read(slice));
                }
            }
        }
    }

    /// `vle8.v`, `vsse32.v`, `vluxseg3ei16.v`, `vl2re8.v` and their like.
    fn add_vector_move(
        &mut self,
        matcher: &Matcher<'_>,
        name: &str,
        shape: VectorType,
    ) -> Option<()> {
        let is_store = name.starts_with("vs");
        let rest = name.strip_prefix(if is_store { "vs" } else { "vl" })?;
        let mut numbers =
            rest.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse::<u8>().ok());
        let letters: String = rest.chars().filter(char::is_ascii_alphabetic).collect();
        let fields = if letters.contains("seg") { numbers.next()?.min(8) } else { 1 };
        let (data, indices) = match letters.replace("seg", "").as_str() {
            "m" => (1, 0),
            "r" | "re" => (numbers.next()?, 0),
            "e" | "eff" | "se" => (shape.registers_for(numbers.next()?), 0),
            "uxei" | "oxei" => (shape.registers(0), shape.registers_for(numbers.next()?)),
            _ => return None,
        };
        let OperandKind::Memory(memory) = &matcher.instruction.operands[1].kind else {
            return None;
        };
        let base = memory.base.map(reg).filter(|base| base.bank == Bank::General)?;
        let address = self.address(&Values { rs1: base.number, ..Values::default() });
        self.touch(address, None, !is_store, is_store);
        self.read_operands(matcher, 2, |_| indices);
        let first = matcher.register(0, Bank::Vector)?;
        let count = self.span(first, data) * fields;
        // All the fields together take at most eight registers.
        self.is_misaligned |= count > 8 || first + count > 32;
        for slice in Self::group(first, count) {
            if is_store { self.read(slice) } else { self.write(slice, When::Always) }
        }
        if letters.ends_with("ff") {
            self.effects.flags_written = Flags::VECTOR_STATE;
        }
        Some(())
    }

    fn add_vector_operation(
        &mut self,
        matcher: &Matcher<'_>,
        name: &str,
        suffix: &str,
        shape: VectorType,
    ) -> Option<()> {
        let among = |names: &str| names.split(' ').any(|it| it == name);
        let operands = &matcher.instruction.operands;
        let whole =
            name.strip_prefix("vmv").and_then(|it| it.strip_suffix('r')?.parse::<u8>().ok());
        let is_scalar = matches!(suffix, "x.s" | "s.x" | "f.s" | "s.f");
        // The registers in the destination, and in the first and second sources.
        let sizes = if let Some(count) = whole {
            [count; 3]
        } else if among(ON_MASKS) || is_scalar || suffix == "m" && name != "viota" {
            [1; 3]
        } else if among(REDUCING) {
            [1, shape.registers(0), 1]
        } else if [INTEGER, FLOAT, FLOAT_BITS, ACCUMULATING, COMPARING].into_iter().any(among) {
            let widens = name.starts_with("vw") || name.starts_with("vfw");
            let first = match suffix.rsplit('.').next()? {
                "vf2" => shape.registers(-1),
                "vf4" => shape.registers(-2),
                "vf8" => shape.registers(-3),
                "m" | "vs" => 1,
                last => shape.registers(last.starts_with('w').into()),
            };
            let second = match name {
                "vrgatherei16" => shape.registers_for(16),
                "vcompress" => 1,
                _ => shape.registers(0),
            };
            [if among(COMPARING) { 1 } else { shape.registers(widens.into()) }, first, second]
        } else {
            return None;
        };
        let is_constant = matches!(name, "vxor" | "vsub" | "vmxor" | "vmxnor")
            && matcher
                .register(1, Bank::Vector)
                .is_some_and(|it| Some(it) == matcher.register(2, Bank::Vector));
        let from = if is_constant { 3 } else { usize::from(!among(ACCUMULATING)) };
        self.read_operands(matcher, from, |index| sizes.get(index).copied().unwrap_or(1));
        let destination = reg(operands.first()?.register()?);
        let source = matcher.register(1, Bank::Vector);
        if let Some((count, source)) = whole.zip(source) {
            let pairs = Self::group(destination.number, count).zip(Self::group(source, count));
            self.effects.transfers.extend(pairs.map(|(to, from)| Transfer::copy(to, from)));
        }
        let lowest = source.filter(|_| suffix == "x.s").map(|source| {
            let bits = (1 << shape.element).clamp(8, self.xlen);
            Operation::SignExtend(Reg::new(Bank::Vector, source).low(bits).into(), self.xlen)
        });
        match destination.bank {
            Bank::General => self.write_integer(destination.number, lowest),
            Bank::Float => self.write(destination.low(64), When::Always),
            _ => Self::group(destination.number, self.span(destination.number, sizes[0]))
                .for_each(|it| self.write(it, When::Always)),
        }
        let is_float = name.starts_with("vf") && name != "vfirst" || name.starts_with("vmf");
        self.effects.flags_written = match () {
            () if is_float && !among(FLOAT_BITS) => Flags::FLOAT_EXCEPTIONS,
            () if among(SATURATING) => Flags::VECTOR_STATE,
            () => Flags::NONE,
        };
        self.effects.flags_maybe_kept = self.effects.flags_written;
        Some(())
    }
}
