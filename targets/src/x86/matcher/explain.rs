//! Says why no form fits, and whether that is the text's fault or the table's.

use asmlens_mc::Flavor;
use iced_x86::{EncodingKind, Mnemonic, Register, RoundingControl};

use super::fit::Mismatch;
use super::form::{Bank, Form, Kind, flag};
use super::statement::{Argument, Statement};
use super::table;
use crate::effects::Unmatched;
use crate::x86::machine::register_name;

impl Statement<'_> {
    pub(super) fn explain(&self) -> Unmatched {
        let mnemonic = self.mnemonic;
        let misses = table::forms(mnemonic).filter_map(|form| Some((self.fit(&form).err()?, form)));
        let Some((mismatch, form)) =
            misses.min_by_key(|&(mismatch, _)| std::cmp::Reverse(mismatch))
        else {
            return Unmatched::Unknown(format!("instruction `{mnemonic}`"));
        };
        if let Some(extension) = self.newer_extension(&form, mismatch) {
            return Unmatched::Unknown(format!("the {extension} form of `{mnemonic}`"));
        }
        if self.flavor == Flavor::Gnu && self.is_tolerated(&form, mismatch) {
            return Unmatched::Unknown(format!("this form of `{mnemonic}`"));
        }
        Unmatched::Invalid(match mismatch {
            Mismatch::Syntax if self.mode.intel_syntax => {
                format!("`{mnemonic}` is AT&T syntax, and this is read as Intel syntax")
            }
            Mismatch::Syntax => {
                format!("`{mnemonic}` is Intel syntax, and this is read as AT&T syntax")
            }
            Mismatch::Count => self.wrong_count(),
            Mismatch::Kind => self.wrong_kinds(),
            Mismatch::Size(position) => self.wrong_size(&form, position),
            Mismatch::Range(position) => self.out_of_range(position),
            Mismatch::Encoding if self.prefixes.encoding.is_some() => {
                format!("`{mnemonic}` does not have the encoding that its prefix asks for")
            }
            Mismatch::Encoding => format!("`{mnemonic}` cannot use vector registers 16 to 31"),
            Mismatch::Mask if self.mask == Register::None => {
                format!("`{mnemonic}` needs a write mask here")
            }
            Mismatch::Mask => format!("`{mnemonic}` cannot be masked in this way"),
            Mismatch::Broadcast => format!("`{mnemonic}` cannot broadcast in this way"),
            Mismatch::Rounding => {
                format!("`{mnemonic}` takes no rounding control with these operands")
            }
            Mismatch::Mode => {
                format!("this form of `{mnemonic}` does not exist in {}-bit code", self.mode.bits)
            }
        })
    }

    /// Whether GNU as takes the statement, though iced has no such form.
    fn is_tolerated(&self, form: &Form, mismatch: Mismatch) -> bool {
        use Mnemonic::*;
        match form.code.mnemonic() {
            Rdfsbase | Rdgsbase | Wrfsbase | Wrgsbase => {
                mismatch == Mismatch::Mode && form.operand_size == 32
            }
            // Without a vector, this is `mov` with Intel syntax's suffix for 32 bits.
            _ => {
                self.mode.intel_syntax
                    && self.mnemonic == "movd"
                    && self.registers().all(Register::is_gpr)
            }
        }
    }

    /// Whether the operands are those of `form`'s mnemonic, and a destination that APX adds.
    fn has_new_destination(&self, form: &Form) -> bool {
        let last =
            if self.mode.intel_syntax { self.arguments.first() } else { self.arguments.last() };
        operands_with_new_destination(form.code.mnemonic()) == Some(self.arguments.len())
            && matches!(last, Some(Argument::Register(_)))
            && self.registers().all(|it| it.is_gpr() || it.is_ip() || it.is_segment_register())
    }

    /// The extension, newer than iced, that may have given the mnemonic these operands.
    fn newer_extension(&self, form: &Form, mismatch: Mismatch) -> Option<&'static str> {
        use Mnemonic::*;
        let mnemonic = form.code.mnemonic();
        let count = self.arguments.len();
        let is_promoted = self.prefixes.encoding == Some(EncodingKind::EVEX);
        let is_movbe = mnemonic == Movbe && self.memory_operand().is_none();
        if self.mode.bits == 64 && (self.has_new_destination(form) || is_promoted || is_movbe) {
            return Some("APX");
        }
        if matches!(mnemonic, Rdmsr | Wrmsrns) && count == 2 {
            return Some("MSR_IMM");
        }
        let was_vex_only = matches!(mnemonic, Vmpsadbw | Vsm4key4 | Vsm4rnds4)
            || self.mnemonic.starts_with("vpdp") && mismatch > Mismatch::Kind;
        let is_move = matches!(mnemonic, Vmovd | Vmovw)
            && self.registers().filter(|it| it.is_xmm()).count() == 2;
        let rounds = self.rounding != RoundingControl::None || self.suppresses_exceptions;
        let rounds_ymm =
            mismatch == Mismatch::Rounding && rounds && self.registers().any(Register::is_ymm);
        (was_vex_only || is_move || rounds_ymm).then_some("AVX10.2")
    }

    fn wrong_count(&self) -> String {
        let mut counts: Vec<_> =
            table::forms(self.mnemonic).map(|form| form.written().count()).collect();
        counts.sort_unstable();
        counts.dedup();
        let noun = if counts == [1] { "operand" } else { "operands" };
        let counts: Vec<_> = counts.iter().map(usize::to_string).collect();
        format!(
            "`{}` takes {} {noun}, not {}",
            self.mnemonic,
            counts.join(" or "),
            self.arguments.len()
        )
    }

    fn wrong_kinds(&self) -> String {
        let describe = |argument: &Argument| match argument {
            Argument::Register(register) => format!("`{}`", register_name(*register)),
            Argument::Immediate(_) => "a constant".into(),
            Argument::Memory(_) => "memory".into(),
        };
        let operands: Vec<_> = self.arguments.iter().map(describe).collect();
        format!("no form of `{}` takes {}", self.mnemonic, operands.join(", then "))
    }

    fn wrong_size(&self, form: &Form, position: usize) -> String {
        let mnemonic = self.mnemonic;
        let register = match self.arguments[position] {
            Argument::Register(register) => register,
            Argument::Memory(memory) if memory.size.is_some() => {
                let bits = 8 * u32::from(memory.size.unwrap_or(0));
                return format!(
                    "`{mnemonic}` cannot take {bits} bits of memory with these operands"
                );
            }
            _ => return self.wrong_kinds(),
        };
        let name = register_name(register);
        let general: Vec<_> = (self.arguments.iter())
            .filter_map(|argument| match argument {
                Argument::Register(register) if register.is_gpr() => Some(*register),
                _ => None,
            })
            .collect();
        let wanted = self.pairs(form).find_map(|(slot, _, at)| match slot.kind {
            Kind::Register(bank) | Kind::RegisterOrMemory(bank) if at == position => Some(bank),
            _ => None,
        });
        let bits = match wanted {
            Some(Bank::Gpr8) => 8,
            Some(Bank::Gpr16) => 16,
            Some(Bank::Gpr32) => 32,
            Some(Bank::Gpr64) => 64,
            _ => return self.wrong_kinds(),
        };
        match general[..] {
            _ if !register.is_gpr() => self.wrong_kinds(),
            _ if form.has(flag::SUFFIXED) => {
                format!(
                    "`{mnemonic}` needs a register of {bits} bits, and `{name}` has {}",
                    8 * register.size()
                )
            }
            [first, second] if first.size() != second.size() => {
                let (first, second) = (register_name(first), register_name(second));
                format!(
                    "`{mnemonic}` cannot combine `{first}` with `{second}`, which differ in size"
                )
            }
            _ => format!(
                "`{mnemonic}` cannot take the {}-bit register `{name}` here",
                8 * register.size()
            ),
        }
    }

    fn out_of_range(&self, position: usize) -> String {
        match self.arguments[position] {
            Argument::Memory(memory) => {
                format!(
                    "the displacement {:#x} does not fit in 32 signed bits",
                    memory.displacement.offset
                )
            }
            Argument::Immediate(value) => {
                format!("the constant {} is out of range for `{}`", value.offset, self.mnemonic)
            }
            Argument::Register(_) => self.wrong_kinds(),
        }
    }

    /// The complaint when nothing says how much memory is meant, unless the assembler guesses.
    pub(super) fn ambiguity(&self, form: &Form) -> Option<Unmatched> {
        let is_vector = self.registers().any(|it| it.is_vector_register() || it.is_k());
        let guesses = if is_vector {
            form.operand_size != 0 && !self.mode.intel_syntax
        } else {
            !self.mode.intel_syntax && self.flavor == Flavor::Gnu
        };
        let remedy =
            if self.mode.intel_syntax { "`dword ptr` or its like" } else { "a size suffix" };
        let reason = || {
            format!(
                "the size of `{}`'s memory operand is ambiguous without {remedy}",
                self.mnemonic
            )
        };
        (!guesses && !form.has(flag::SIZE_OPTIONAL)).then(|| Unmatched::Invalid(reason()))
    }
}

/// How many operands an instruction has if APX gives it a destination of its own.
/// A shift may also leave out a count of 1.
pub(crate) fn operands_with_new_destination(mnemonic: Mnemonic) -> Option<usize> {
    use Mnemonic::*;
    Some(match mnemonic {
        Inc | Dec | Neg | Not => 2,
        Add | Adc | Sub | Sbb | And | Or | Xor | Imul | Adcx | Adox => 3,
        Cmova | Cmovae | Cmovb | Cmovbe | Cmove | Cmovg | Cmovge | Cmovl | Cmovle | Cmovne
        | Cmovno | Cmovnp | Cmovns | Cmovo | Cmovp | Cmovs => 3,
        Shl | Shr | Sar | Rol | Ror | Rcl | Rcr => 3,
        Shld | Shrd => 4,
        _ => return None,
    })
}
