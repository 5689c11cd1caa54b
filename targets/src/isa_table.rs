//! An instruction set as a table of text: one row gives the syntax and the effects of some mnemonics.
//!
//! ```text
//! # MNEMONICS               | OPERANDS  | EFFECTS                    | CONDITIONS
//! add{,.=record}            | rt,ra,rb  | rt = ra + rb
//! l{b=8,h=16,w=32}zu        | rt,d      | rt = [d]:N; d.base = &d
//! cmpw                      | cr?,ra,rb | cr <- ra:32 rb:32
//! jr                        | rs        | <- rs; return              | rs==31
//! jr                        | rs        | jump rs
//! ld                        | rt,d      | rt = [d]:64                | 64
//! @record                   |           | $cr0 <- $so
//! ```
//!
//! **Mnemonics** have spaces between them, and braces multiply as in a shell. A choice may bind a
//! number, which the effects call `N` (a second one, `M`), or name a definition, whose statements
//! are added to the row's. A row that starts with `@` is a definition, and one such as
//! `SIZE | b=8,h=16` names choices, for which later rows write `{SIZE}`.
//!
//! **Operands** name the CPU's [`Field`]s. One that ends in `?` may be left out, and is then zero.
//!
//! **Conditions** choose among the rows of one mnemonic, which are tried in order. `a==b` and `a!=b`
//! compare a field with a number or another field; a register counts as its number in its class.
//! Any other word is for the CPU to judge: a word size, or a release of the architecture.
//!
//! **Effects** are statements with `;` between them. All of them see the state before the instruction.
//!
//! | Statement | Meaning |
//! | --- | --- |
//! | `x = a`, `x = a OP b` | A result that can be followed. `OP` is `+` `-` `and` `or` `xor` `<<` `>>` `rotl` `rotr` |
//! | `x = sext a`, `neg a`, `not a`, `bswap a` | The same. Widths are as in `effects::Transfer` |
//! | `x y <- a b` | Any other results, and what they depend on. Either side may be empty |
//! | `maybe STATEMENT` | Its writes depend on data |
//! | `jump a`, `branch a`, `call a` | Control goes to a label, or to the address in `a`; without `a`, somewhere |
//! | `return`, `trap`, `switch` | The other kinds of `effects::Flow` |
//! | `delayed`, `likely` | The `effects::DelaySlot` |
//! | `executes a` | The instruction at a label runs too |
//! | `test 2 a b`, `test 2` | The `effects::Test`: a condition's number, and the values compared if not flags |
//! | `barrier`, `varies`, `environment`, `state`, `hypercall`, `syscall` | The `effects::SideEffect` |
//! | `waits`, `masks`, `unmasks`, `sets-mask`, `sets-thread-pointer` | The `effects::Action` |
//! | `early` | The results must not share a register with the sources |
//! | `@name` | A definition of the table, or else the CPU's own code |
//!
//! | Term | Meaning |
//! | --- | --- |
//! | `rt`, `rt'`, `rt''` | A field; the register after it, and the one after that |
//! | `d.base`, `d.index` | The registers of a memory field |
//! | `$lr` | A register or flag that the CPU knows by name |
//! | `8`, `N` | A number |
//! | `[d]`, `[ra+rb]`, `[d+8]` | Memory at a sum of terms; of unknown size unless bits follow |
//! | `[d]:L` | As many bytes as the length in the first operand says |
//! | `d:8` | An address that is only a count, of which so many bits matter |
//! | `&d`, `&ra+rb` | That address itself |
//! | `a:32`, `a:32@64`, `a:N`, `a:w` | So many bits, from bit 0 or from bit 64; `w` is a general register's width. A number is sign-extended from them |
//! | `si<<16` | A number, shifted |

#[cfg(feature = "effects")]
mod apply;
#[cfg(feature = "effects")]
mod decode;
mod field;
#[cfg(feature = "effects")]
mod fit;
#[cfg(feature = "effects")]
mod statement;
#[cfg(all(test, feature = "effects"))]
mod tests;

use std::sync::OnceLock;

use asmlens_mc::{Expr, Instruction, OperandKind, Word};
use rustc_hash::FxHashMap;

#[cfg(feature = "effects")]
pub(crate) use self::apply::{Builder, Semantics};
#[cfg(feature = "effects")]
pub(crate) use self::decode::Encoding;
pub(crate) use self::field::{Class, Field, Kind, Range};
#[cfg(feature = "effects")]
pub(crate) use self::fit::Value;

/// One CPU's instructions. The text is indexed on first use, and a row is read when it is needed.
#[derive(Debug)]
pub(crate) struct IsaTable {
    text: &'static str,
    fields: &'static [Field],
    index: OnceLock<Index>,
}

#[derive(Debug, Default)]
struct Index {
    rows: Vec<Row>,
    /// The forms of each mnemonic and of each `@definition`, in the table's order.
    forms: FxHashMap<Word, Vec<Form>>,
    /// The lists of choices that have a name.
    choices: FxHashMap<&'static str, &'static str>,
}

#[derive(Debug)]
struct Row {
    /// The text after the mnemonics.
    columns: &'static str,
    slots: OnceLock<Vec<Slot>>,
    #[cfg(feature = "effects")]
    statements: OnceLock<Vec<statement::Statement>>,
}

/// A row, as one of its mnemonics selects it.
#[derive(Clone, Copy, Debug, Default)]
struct Form {
    row: usize,
    /// What the choices in braces bound; the unused ones are empty.
    bindings: [&'static str; 3],
}

/// A field in a row's list of operands.
#[derive(Clone, Copy, Debug)]
struct Slot {
    field: &'static Field,
    is_optional: bool,
}

impl IsaTable {
    pub(crate) const fn new(text: &'static str, fields: &'static [Field]) -> Self {
        Self { text, fields, index: OnceLock::new() }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for line in self.text.lines().filter(|line| !line.starts_with('#')) {
                let (names, columns) = line.split_once('|').unwrap_or((line, ""));
                if names.starts_with(|it: char| it.is_ascii_uppercase()) {
                    index.choices.insert(names.trim_end(), columns.trim());
                    continue;
                }
                let form = Form { row: index.rows.len(), ..Form::default() };
                for name in names.split_ascii_whitespace() {
                    index.add(&mut String::new(), name, form);
                }
                index.rows.push(Row::new(columns));
            }
            index
        })
    }

    /// A final `+` or `-` is PowerPC's hint for a branch, and changes nothing.
    fn forms(&self, mnemonic: &Word) -> &[Form] {
        let forms = &self.index().forms;
        let without_hint = || forms.get(&Word::new(mnemonic.strip_suffix(['+', '-'])?)?);
        forms.get(mnemonic).or_else(without_hint).map_or(&[], Vec::as_slice)
    }

    fn row(&self, form: &Form) -> &Row {
        &self.index().rows[form.row]
    }

    fn slots(&self, form: &Form) -> &[Slot] {
        let row = self.row(form);
        let slot = |name: &str| {
            let field = self.fields.iter().find(|field| field.name == name.trim_end_matches('?'));
            let field = field.unwrap_or_else(|| panic!("no field `{name}` for `{}`", row.columns));
            Slot { field, is_optional: name.ends_with('?') }
        };
        let names = || row.column(0).split(',').map(str::trim).filter(|name| !name.is_empty());
        row.slots.get_or_init(|| names().map(slot).collect())
    }

    /// The fields that `count` operands of `mnemonic` fill, by the first row that takes so many.
    pub(crate) fn fields(
        &self,
        mnemonic: &Word,
        count: usize,
    ) -> Option<impl Iterator<Item = &'static Field>> {
        let slots = self.forms(mnemonic).iter().find_map(|it| written(self.slots(it), count))?;
        Some(slots.filter(|(_, is_written)| *is_written).map(|(field, _)| field))
    }

    /// Turns each number or register into what its position makes it, where a register is only a
    /// number. Every class of such a CPU starts at a multiple of 64.
    pub(crate) fn classify(&self, instruction: &mut Instruction) {
        let Some(fields) = self.fields(&instruction.mnemonic, instruction.operands.len()) else {
            return;
        };
        for (operand, field) in instruction.operands.iter_mut().zip(fields) {
            let number = match &mut operand.kind {
                OperandKind::Immediate(value) if matches!(field.kind, Kind::Target) => {
                    operand.kind = OperandKind::Address(std::mem::replace(value, Expr::Here));
                    continue;
                }
                OperandKind::Immediate(Expr::Constant(number)) => *number,
                OperandKind::Register(register) => (register.0 % 64).into(),
                _ => continue,
            };
            operand.kind = match field.kind {
                Kind::Register(class) if let Some(it) = class.register(number) => {
                    OperandKind::Register(it)
                }
                _ => OperandKind::Immediate(Expr::Constant(number)),
            };
        }
    }
}

impl Index {
    /// Adds every name that `pattern` gives after `stem`.
    fn add(&mut self, stem: &mut String, pattern: &'static str, form: Form) {
        let length = stem.len();
        let (plain, braces) = pattern.split_once('{').unwrap_or((pattern, ""));
        stem.push_str(plain);
        if let Some((choices, rest)) = braces.split_once('}') {
            for choice in self.choices.get(choices).unwrap_or(&choices).split(',') {
                let (text, binding) = choice.split_once('=').unwrap_or((choice, ""));
                let mut form = form;
                if let Some(free) = form.bindings.iter_mut().find(|it| it.is_empty()) {
                    *free = binding;
                }
                stem.push_str(text);
                self.add(stem, rest, form);
                stem.truncate(length + plain.len());
            }
        } else {
            let name = Word::new(&stem).expect("a mnemonic fits in a word");
            self.forms.entry(name).or_default().push(form);
        }
        stem.truncate(length);
    }
}

impl Row {
    fn new(columns: &'static str) -> Self {
        Self {
            columns,
            slots: OnceLock::new(),
            #[cfg(feature = "effects")]
            statements: OnceLock::new(),
        }
    }

    /// The operands (0), effects (1) or conditions (2).
    fn column(&self, index: usize) -> &'static str {
        self.columns.split('|').nth(index).unwrap_or_default()
    }
}

/// Each field, and whether it is among `count` written operands; `None` if that count is wrong.
/// Optional fields are filled from the left.
fn written(slots: &[Slot], count: usize) -> Option<impl Iterator<Item = (&'static Field, bool)>> {
    let required = slots.iter().filter(|slot| !slot.is_optional).count();
    let mut spare = count.checked_sub(required).filter(|_| count <= slots.len())?;
    Some(slots.iter().map(move |slot| {
        let is_written = !slot.is_optional || spare > 0;
        spare -= usize::from(slot.is_optional && is_written);
        (slot.field, is_written)
    }))
}
