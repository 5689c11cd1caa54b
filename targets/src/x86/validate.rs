//! What the assemblers refuse on x86, beyond what the matcher finds. They take any instruction,
//! whatever `-march` says.

use asmlens_mc::{Context, Flavor, Instruction, Operand, OperandKind};

use super::matcher;
use super::parser::is_branch;
use crate::effects::Unmatched;
use crate::validate::{Refusal, Rules, Sizing, Table, Validator};

pub(super) const RULES: Rules = Rules {
    table: Table(include_str!("accepted.txt")),
    instruction,
    directive: |_, _| None,
    isa_keys: |_| None,
    describe: str::to_owned,
    starts_divided: |_, _| false,
};

fn instruction(
    validator: &mut Validator,
    instruction: &Instruction,
    context: &Context,
) -> Result<(), Refusal> {
    if let Some(&sizing) = validator.sizings.get(&instruction.mnemonic) {
        validator.prefix = None;
        return operands(instruction, sizing, context);
    }
    let is_prefix = matcher::prefix_byte(&instruction.mnemonic).is_some();
    // `wait` is a prefix to the assembler, but an instruction to the CPU.
    let is_dangling =
        is_prefix && instruction.operands.is_empty() && !instruction.mnemonic.ends_with("wait");
    validator.prefix = is_dangling.then_some(instruction.span);
    if is_prefix || instruction.mnemonic.starts_with(['{', '.']) {
        return Ok(());
    }
    // What follows a dot chooses between encodings.
    let name = instruction.mnemonic.split('.').next().unwrap_or_default();
    // In Intel syntax GNU as takes `d` as the suffix for 32 bits, where we have no form to match.
    let may_be_sized = instruction.mode.intel_syntax && context.flavor() == Flavor::Gnu;
    if may_be_sized
        && !matcher::is_mnemonic(name)
        && name.strip_suffix('d').is_some_and(matcher::is_mnemonic)
    {
        return Ok(());
    }
    if !matcher::is_mnemonic(name) || validator.table().get("", name) == Some("g") {
        return validator.mnemonic(name);
    }
    let sizing = matcher::sizing(name);
    validator.sizings.insert(instruction.mnemonic, sizing);
    operands(instruction, sizing, context)
}

/// The assemblers disagree only where there is a prefix, a suffix in Intel syntax, or memory whose
/// size neither the mnemonic nor a vector register gives.
fn operands(instruction: &Instruction, sizing: Sizing, context: &Context) -> Result<(), Refusal> {
    let Instruction { prefixes, operands, mode, .. } = instruction;
    let is_memory = |operand: &Operand| match operand.kind {
        OperandKind::Address(_) => operand.indirect || !is_branch(instruction.mnemonic.as_bytes()),
        _ => matches!(operand.kind, OperandKind::Memory(_)),
    };
    let has_memory = operands.is_empty() || operands.iter().any(is_memory);
    let has_vector = || operands.iter().filter_map(|it| it.register()).any(matcher::is_vector);
    let is_in_doubt = match sizing {
        Sizing::Suffix => mode.intel_syntax,
        Sizing::Fixed => false,
        Sizing::Open => has_memory && !mode.intel_syntax && !has_vector(),
    };
    if prefixes.is_empty() && !is_in_doubt {
        return Ok(());
    }
    let [gnu, llvm] =
        [Flavor::Gnu, Flavor::Llvm].map(|flavor| matcher::find_as(instruction, context, flavor));
    let (message, accepted_by) = match (gnu, llvm) {
        (Ok(_), Err(Unmatched::Invalid(why))) => {
            (format!("to LLVM's assembler, {why}"), Flavor::Gnu)
        }
        (Err(Unmatched::Invalid(why)), Ok(_)) => (format!("to GNU as, {why}"), Flavor::Llvm),
        _ => return Ok(()),
    };
    Err(Refusal { message, accepted_by: Some(accepted_by), is_about_name: false })
}
