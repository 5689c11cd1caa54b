//! Matches a parsed instruction, in either syntax, to one of iced-x86's forms.
//!
//! The build script lists every spelling of every form (`form`, `table`). A `statement` is tried
//! against those of its mnemonic (`fit`), and the one that GNU as would choose becomes iced's
//! instruction (`build`), which can be encoded (`encode`). If none fits, `explain` says why.

mod build;
mod encode;
mod explain;
mod fit;
mod form;
mod prefixes;
mod statement;
mod table;

use asmlens_mc::{self as mc, Context};
use iced_x86::{Code, EncodingKind, Instruction, Mnemonic, Register};
use smallvec::SmallVec;

pub(crate) use encode::measure;
pub use encode::{Encoding, encode};
pub(crate) use explain::operands_with_new_destination;
pub(crate) use prefixes::{Group, Prefixes, byte as prefix_byte};

use self::form::{Form, Kind, flag};
use self::statement::{Argument, Statement, needs_rex};
use super::machine::register_name;
use crate::effects::{Linear, Unmatched};
use crate::validate::Sizing;

/// iced's instruction, and what it has no room for.
#[derive(Clone, Debug)]
pub(crate) struct Matched {
    pub(crate) instruction: Instruction,
    /// Prefixes that were written out, and that `instruction` does not reflect.
    pub(crate) prefixes: Prefixes,
    /// The displacement, if it is symbolic or relative. `instruction` then holds 0.
    pub(crate) displacement: Option<Linear>,
    /// The branch target, or the immediate if it is symbolic. `instruction` then holds 0.
    pub(crate) immediate: Option<Linear>,
    /// The registers in the text.
    pub(crate) named: SmallVec<[Register; 8]>,
}

impl Matched {
    pub(crate) fn new(instruction: Instruction) -> Self {
        let (prefixes, named) = Default::default();
        Self { instruction, prefixes, displacement: None, immediate: None, named }
    }
}

/// Finds the form that the assembler would choose for `text`.
pub(crate) fn find(text: &mc::Instruction, context: &Context) -> Result<Matched, Unmatched> {
    find_as(text, context, context.flavor())
}

/// Whether any form has this mnemonic.
pub(crate) fn is_mnemonic(name: &str) -> bool {
    table::forms(name).len() > 0
}

/// How the forms of this mnemonic get their size.
pub(crate) fn sizing(name: &str) -> Sizing {
    let forms = table::forms(name);
    let sizes = forms.clone().map(|it| it.memory_size);
    match () {
        () if forms.clone().all(|it| it.has(flag::SUFFIXED)) => Sizing::Suffix,
        () if sizes.clone().min() == sizes.max() => Sizing::Fixed,
        () => Sizing::Open,
    }
}

pub(crate) fn is_vector(register: mc::Register) -> bool {
    Register::try_from(usize::from(register.0)).is_ok_and(Register::is_vector_register)
}

/// Finds the form that the assembler of this `flavor` would choose for `text`.
pub(crate) fn find_as(
    text: &mc::Instruction,
    context: &Context,
    flavor: mc::Flavor,
) -> Result<Matched, Unmatched> {
    let mut statement = Statement { flavor, ..Statement::new(text, context)? };
    // GNU as drops the suffix of `fldl %st(1)`, with a warning.
    if let [Argument::Register(register)] = statement.arguments[..]
        && register.is_st()
        && flavor == mc::Flavor::Gnu
        && matches!(statement.mnemonic, "fldl" | "fstl" | "fstpl" | "fcoml" | "fcompl")
    {
        statement.mnemonic = statement.mnemonic.trim_end_matches('l');
    }
    let fitting: SmallVec<[Form; 8]> = table::forms(statement.mnemonic)
        .filter(|form| statement.may_fit(form) && statement.fit(form).is_ok())
        .collect();
    let Some(form) = fitting.iter().min_by_key(|form| statement.rank(form)) else {
        return Err(statement.explain());
    };
    let is_unsized =
        |memory: &statement::Memory| memory.size.is_none() && memory.broadcast.unwrap_or(0) == 0;
    // Assemblers do not extend a word to a word.
    let is_idle = |other: &Form| matches!(other.code, Code::Movzx_r16_rm16 | Code::Movsx_r16_rm16);
    let differs = |other: &Form| other.memory_size != form.memory_size && !is_idle(other);
    let has_no_size = match statement.memory_operand() {
        Some(memory) => is_unsized(memory),
        None => form.code.is_string_instruction(),
    };
    if has_no_size
        && fitting.iter().any(differs)
        && let Some(complaint) = statement.ambiguity(form)
    {
        return Err(complaint);
    }
    statement.check(form)?;
    Ok(statement.build(form))
}

impl Statement<'_> {
    /// Among forms that fit, the assembler takes the first with the lowest rank.
    fn rank(&self, form: &Form) -> (bool, bool, bool) {
        let mnemonic = form.code.mnemonic();
        let is_branch =
            form.slots().any(|it| matches!(it.kind, Kind::Branch(_) | Kind::FarOffset(_)));
        let flipped = is_branch && self.prefixes.has(Group::OperandSize);
        let usual_size = match self.mode.bits {
            64 if form.has(flag::DEFAULT64) => 64,
            16 if self.mode.wide_stack && form.code.is_stack_instruction() => 32,
            16 if !flipped => 16,
            32 if flipped => 16,
            _ => 32,
        };
        let is_unusual = form.operand_size != 0 && form.operand_size != usual_size
            || matches!(mnemonic, Mnemonic::Movzx | Mnemonic::Movsx) && form.memory_size != 1
            || mnemonic == Mnemonic::Crc32 && form.memory_size != 4;
        let is_other_address = form.address_size != 0 && form.address_size != self.address_size();
        (is_other_address, is_unusual, self.is_unwanted_direction(form))
    }

    /// A move between registers has two encodings. GNU as takes the one with the shorter VEX prefix.
    fn is_unwanted_direction(&self, form: &Form) -> bool {
        let Some(first) = form.written().next() else { return false };
        let stores = matches!(first.kind, Kind::RegisterOrMemory(_))
            || matches!(
                form.code,
                Code::VEX_Vmovss_xmm_xmm_xmm_0F11 | Code::VEX_Vmovsd_xmm_xmm_xmm_0F11
            );
        if let Some(wanted) = self.prefixes.store {
            return stores != wanted;
        }
        if form.code.encoding() != EncodingKind::VEX
            || self.prefixes.long_vex
            || !self.mnemonic.starts_with("vmov")
        {
            return false;
        }
        let mut registers = self.pairs(form).map(|(_, argument, _)| match argument {
            Argument::Register(register) if register.is_vector_register() => {
                Some(register.number())
            }
            _ => None,
        });
        let (Some(Some(to)), Some(Some(from))) = (registers.next(), registers.last()) else {
            return false;
        };
        to < 8 && from >= 8 && !stores
    }

    /// What the assembler refuses although the operands fit.
    fn check(&self, form: &Form) -> Result<(), Unmatched> {
        let invalid = |reason| Err(Unmatched::Invalid(reason));
        let mnemonic = self.mnemonic;
        let is_high_byte = |register: &Register| (Register::AH..=Register::BH).contains(register);
        if let Some(high) = self.registers().find(is_high_byte) {
            let is_operand = |register| {
                self.arguments
                    .iter()
                    .any(|it| matches!(it, Argument::Register(it) if *it == register))
            };
            let is_extended = |&register: &Register| {
                needs_rex(register) && (is_operand(register) || register.number() >= 8)
            };
            if let Some(other) = self.registers().find(is_extended) {
                let (high, other) = (register_name(high), register_name(other));
                return invalid(format!(
                    "`{high}` cannot be encoded in one instruction with `{other}`"
                ));
            }
        }
        // LLVM lets any instruction be repeated or locked.
        if self.repeats && self.flavor == mc::Flavor::Gnu && !can_repeat(form.code) {
            return invalid(format!("`{mnemonic}` cannot be repeated"));
        }
        if self.prefixes.has(Group::Lock) && self.flavor == mc::Flavor::Gnu {
            let writes_memory =
                matches!(self.pairs(form).next(), Some((_, Argument::Memory(_), _)))
                    || form.code.mnemonic() == Mnemonic::Xchg && self.memory_operand().is_some();
            if !form.has(flag::LOCK) || !writes_memory {
                return invalid(format!("`lock` cannot be applied to this `{mnemonic}`"));
            }
        }
        Ok(())
    }
}

/// Whether GNU as allows `rep`: on strings, and where old idioms have it.
fn can_repeat(code: Code) -> bool {
    use Mnemonic::*;
    code.is_string_instruction()
        || matches!(code.mnemonic(), Ret | Nop | Bsf | Bsr | Xstore | Montmul | Xsha1 | Xsha256)
        || matches!(code.mnemonic(), Xcryptecb | Xcryptcbc | Xcryptctr | Xcryptcfb | Xcryptofb)
}
