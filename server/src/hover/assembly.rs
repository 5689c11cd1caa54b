//! Hover in an assembly file.

use std::path::Path;

use asmlens_flow::{Code, CodeBuilder, Node};
use asmlens_lint::inline::block::Location;
use asmlens_lint::{FunctionDescription, InstructionDescription, abridge};
use asmlens_project::Result;
use asmlens_targets::asmparser::syntax::ItemKind;
use asmlens_targets::effects::TargetMachine;
use asmlens_targets::index::{Mention, Name, NameKind, Role};
use asmlens_targets::mc::{self, Definition};

use super::{Card, Cards, MAX_CARDS};
use crate::assembly::{Place, Reading};
use crate::requests::Context;

/// How many expansions of a line are looked at for ones that differ.
const MAX_EXPANSIONS: usize = 64 * MAX_CARDS;

pub(super) fn cards(context: &mut Context<'_>, offset: usize) -> Result<Cards> {
    let Some(unit) = context.unit()? else { return Ok(Cards::new()) };
    let path = &context.document.real;
    for reading in unit.readings() {
        let mut cards = Cards::new();
        for (name, mention, place) in reading.at(path, offset).take(MAX_CARDS) {
            cards.extend(of_name(reading, name, mention).map(|card| (place.bytes.clone(), card)));
        }
        let (code, context) = reading.code();
        let is_here = |node: &Node| {
            let place = reading.place_of(context, node.span)?;
            (*place.path == **path && place.bytes.contains(&offset)).then_some(place)
        };
        cards.extend(of_instructions(reading, code, context, is_here));
        if !cards.is_empty() {
            return Ok(cards);
        }
    }
    Ok(of_unread_statement(&unit.typed, path, offset).unwrap_or_default())
}

fn of_name(reading: &Reading, name: &Name, mention: &Mention) -> Option<Card> {
    let (index, text) = (&reading.index, &name.text);
    match name.kind {
        NameKind::Macro => {
            let mc::Location { file, range } = &mention.location;
            let expansion =
                index.expansion(*file, range.start).filter(|_| mention.role == Role::Use);
            let code = expansion.map(|it| if it.is_empty() { "/* nothing */".into() } else { it });
            let definition = reading.line_of(&name.definitions().next()?.location);
            Some(match code {
                Some(code) => Card { code, rows: vec![("Expanded from", definition)] },
                None => Card { code: definition, rows: Vec::new() },
            })
        }
        NameKind::Constant => {
            let context = index.context();
            // A use that comes before the definition had no value yet.
            let settled = || match context.definition(context.find(text)?) {
                Definition::Equated(value) if name.definitions().count() == 1 => {
                    context.evaluate(value).ok()?.as_constant()
                }
                _ => None,
            };
            let code = match mention.value.or_else(settled) {
                Some(value @ 0..10) => format!("{text} = {value}"),
                Some(value) => format!("{text} = {value} /* {value:#x} */"),
                None => reading.line_of(&name.definitions().next()?.location),
            };
            Some(Card { code, rows: Vec::new() })
        }
        NameKind::Function | NameKind::Label => {
            reading.function(text).map(|it| of_function(it, &reading.code().1))
        }
        _ => None,
    }
}

fn of_function(function: &FunctionDescription, context: &mc::Context) -> Card {
    let name = |&symbol| context.name(symbol).to_str_lossy();
    let rows = vec![
        ("Function", if function.is_global { "global" } else { "local" }.into()),
        ("Instructions", function.instructions.to_string()),
        ("Stack", function.stack.map_or("varies".into(), |it| format!("{it} bytes"))),
        ("Changes", abridge(&function.changes)),
        ("Calls", Vec::from_iter(function.calls.iter().map(name)).join(" ")),
        ("Extensions", function.extensions.join(" ")),
        ("Not followed", function.unfollowed.clone().unwrap_or_default()),
    ];
    Card { code: format!("{}:", name(&function.symbol)), rows }
}

fn of_instructions(
    reading: &Reading,
    code: &Code,
    context: &mc::Context,
    place: impl Fn(&Node) -> Option<Place>,
) -> Cards {
    let machine = TargetMachine::new(reading.target());
    let card = |(_, node)| {
        let Place { path, bytes, .. } = place(node)?;
        let description =
            InstructionDescription::new(node, &machine, context, Location::new(path, 0, 0));
        Some((bytes, Card::of_instruction(&description)))
    };
    code.instructions().filter_map(card).take(MAX_EXPANSIONS).collect()
}

/// An instruction in an arm that is not taken, or in a macro that is not called, is read alone.
fn of_unread_statement(reading: &Reading, path: &Path, offset: usize) -> Option<Cards> {
    let mut assembler = reading.assembler_at(offset);
    let source = assembler.syntax(reading.text());
    let bytes = source.item_at(offset).filter(|it| it.kind == ItemKind::Instruction)?.range.clone();
    let mut builder = CodeBuilder::new(reading.target());
    assembler.feed("", &reading.text()[bytes.clone()], &mut builder);
    let place = Place { path: path.into(), bytes, is_exact: true };
    Some(of_instructions(reading, &builder.finish(), assembler.context(), |_| Some(place.clone())))
}
