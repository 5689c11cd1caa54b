//! What the assemblers refuse on PowerPC, beyond the operands that its effects check.

use asmlens_mc::{Context, Definition, Instruction, OperandKind};

use super::register::{FIRST_FIELD, register};
use crate::validate::{Refusal, Rules, Validator};

pub(super) const RULES: Rules =
    Rules { instruction, ..Rules::of_names(include_str!("accepted.txt")) };

fn instruction(
    validator: &mut Validator,
    instruction: &Instruction,
    context: &Context,
) -> Result<(), Refusal> {
    validator.mnemonic(instruction.mnemonic.trim_end_matches(['+', '-']))?;
    let registers = instruction.operands.iter().filter(|_| !validator.options.register_names);
    for operand in registers.filter(|it| matches!(it.kind, OperandKind::Register(_))) {
        let name = context.sources().text(operand.span);
        let is_undefined = |it| context.definition(it) == Definition::Undefined;
        if register(name).is_some_and(|it| it.0 < FIRST_FIELD)
            && context.find(name).is_some_and(is_undefined)
        {
            let name = String::from_utf8_lossy(name);
            return Err(Refusal::by_both(format!(
                "`{name}` is a symbol unless `-mregnames` is given: write `%{name}`, or its number"
            )));
        }
    }
    Ok(())
}
