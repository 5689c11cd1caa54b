//! What the assemblers refuse on RISC-V. The scalar instructions' operands are also checked where
//! they are matched to their effects.

use asmlens_mc::{Context, Definition, Expr, Instruction, Operand, OperandKind};

use super::machine::reg;
use crate::effects::{Bank, Linear};
use crate::validate::{Change, Refusal, Rules, Signature, Table, Validator};

pub(super) const RULES: Rules = Rules {
    table: Table(include_str!("accepted.txt")),
    instruction,
    directive,
    isa_keys,
    describe: |token| {
        match token {
            "x" => "an integer register",
            "f" => "a floating-point register",
            "v" => "a vector register",
            "(x)" => "an address without an offset",
            "#(x)" => "an address",
            _ => "a constant",
        }
        .into()
    },
    starts_divided: |_, _| false,
};

/// The mode under which the table lists the forms of T-Head's instructions.
const THEAD: &str = "th";

fn instruction(
    validator: &mut Validator,
    instruction: &Instruction,
    context: &Context,
) -> Result<(), Refusal> {
    let (name, operands) = (instruction.mnemonic.as_str(), &instruction.operands[..]);
    if name == ".insn" {
        return Ok(());
    }
    validator.mnemonic(name)?;
    let mut keywords = operands.iter().filter_map(|operand| match &operand.kind {
        OperandKind::Keyword(word) if name.starts_with("csr") => Some(word),
        _ => None,
    });
    keywords.try_for_each(|word| validator.name("csr:", word, "a CSR"))?;
    if let ("lui" | "auipc", [_, value]) = (name, operands)
        && let Some(Expr::Symbol(mention)) = value.expr()
        && !matches!(context.definition(mention.symbol), Definition::Equated(_))
    {
        let operator = if name == "lui" { "hi" } else { "pcrel_hi" };
        return Err(Refusal::by_both(format!(
            "`{name}` takes a constant, or a symbol inside `%{operator}()`"
        )));
    }
    if name.starts_with("c.") {
        return compressed(name, operands).and_then(|()| validator.any_form(name, "", name));
    }
    let family = if name.starts_with("th.") { THEAD } else { "" };
    match signature(operands, family, context) {
        Some(signature) => validator.form(name, family, &signature, name),
        None => validator.any_form(name, "", name),
    }
}

/// Most compressed instructions can name only eight of the registers.
fn compressed(name: &str, operands: &[Operand]) -> Result<(), Refusal> {
    const NARROW: &str = "lw sw ld sd flw fsw fld fsd lbu lh lhu sb sh and or xor sub addw subw andi srli srai \
        beqz bnez mul not sext.b sext.h zext.b zext.h zext.w";
    let mut registers = operands.iter().filter_map(|operand| match &operand.kind {
        OperandKind::Memory(memory) => memory.base,
        _ => operand.register(),
    });
    match NARROW.split(' ').any(|it| it == &name[2..])
        && registers.any(|it| !(8..16).contains(&reg(it).number))
    {
        true => Err(Refusal::by_both(format!(
            "`{name}` takes only registers 8 to 15: `s0`, `s1` and `a0` to `a5`"
        ))),
        false => Ok(()),
    }
}

/// `None` if an operand has no token.
fn signature(operands: &[Operand], family: &str, context: &Context) -> Option<Signature> {
    let mut signature = Signature::default();
    let number = |operand: &Operand| Linear::of(operand.expr()?, context).as_constant();
    let is_optional = |operand: &&Operand| match &operand.kind {
        OperandKind::Keyword(word) => word.starts_with('r') && word.len() == 3 || *word == "dyn",
        _ => operand.mask.is_some(),
    };
    // The table leaves out the mask and the rounding mode.
    for operand in operands.iter().filter(|operand| !is_optional(operand)) {
        match &operand.kind {
            OperandKind::Register(register) => signature.operand(match reg(*register).bank {
                Bank::General => 'x',
                Bank::Float => 'f',
                _ => 'v',
            }),
            // A symbol may be a keyword of an instruction that the parser does not know.
            OperandKind::Immediate(_) => {
                signature.operand('#');
                signature.number(Some(number(operand)?));
            }
            OperandKind::Memory(_) if family == THEAD && operand.expr().is_none() => {
                signature.operand("(x)");
            }
            OperandKind::Memory(_) => {
                signature.operand("#(x)");
                signature.number(number(operand));
            }
            _ => return None,
        }
    }
    Some(signature)
}

/// `.option push`, `.option pop`, `.option rvc`, `.option arch` and `.attribute arch`.
fn directive<'a>(name: &str, operands: &'a str) -> Option<Change<'a>> {
    let (first, rest) = operands.split_once(',').unwrap_or((operands, ""));
    let rest = rest.trim().trim_matches('"');
    Some(match (name, first.trim()) {
        (".option", "push") => Change::Push,
        (".option", "pop") => Change::Pop,
        (".option", "rvc") => Change::Extend(vec!["c"]),
        (".option", "arch") if rest.starts_with(['+', '-']) => {
            let added = rest.split(',').filter_map(|change| change.trim().strip_prefix('+'));
            Change::Extend(added.map(without_version).collect())
        }
        (".option", "arch") | (".attribute", "arch" | "Tag_RISCV_arch" | "5") => {
            Change::Select(rest)
        }
        _ => return None,
    })
}

/// `zicsr` for `zicsr2p0`.
fn without_version(name: &str) -> &str {
    let is_digit = |it: char| it.is_ascii_digit();
    let major =
        name.trim_end_matches(is_digit).strip_suffix('p').filter(|rest| rest.ends_with(is_digit));
    major.map_or(name, |rest| rest.trim_end_matches(is_digit))
}

/// The keys of `rv64gc_zba`.
fn isa_keys(name: &str) -> Option<Vec<String>> {
    let extensions = name.strip_prefix("rv32").or(name.strip_prefix("rv64"))?;
    let mut keys = Vec::new();
    for part in extensions.split('_').map(without_version) {
        let (letters, long) = part.split_at(part.find(['z', 's', 'x']).unwrap_or(part.len()));
        let letters = letters.replace('g', "mafd").replace(['i', 'e'], "");
        keys.extend(letters.chars().map(|letter| format!("+{letter}")));
        keys.extend((!long.is_empty()).then(|| format!("+{long}")));
    }
    Some(keys)
}
