//! What the assemblers refuse on x86, beyond what the matcher finds. They take any instruction,
//! whatever `-march` says.

use asmlens_mc::{Context, Flavor, Instruction};

use super::matcher;
use crate::effects::Unmatched;
use crate::validate::{Refusal, Rules, Table, Validator};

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
    if !matcher::depends_on_assembler(instruction) {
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
