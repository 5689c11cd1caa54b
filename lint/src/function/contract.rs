//! Which convention each function follows: by a comment, the configuration, or its declaration.

use std::cell::RefCell;
use std::rc::Rc;

use asmlens_flow::NodeKind;
use asmlens_flow::function::facts::Declaration;
use asmlens_inline::block::{Convention, Signature};
use asmlens_targets::convention::CallingConvention;
use asmlens_targets::effects::{Bank, Machine, Reg};
use asmlens_targets::mc::{Context, Span, Symbol};
use rustc_hash::FxHashMap;

use super::{Arguments, Container, Input};

const COMMENT: &[u8] = b"asmlens: convention(";

/// The entry of a program, which nothing calls.
const PROGRAM_ENTRY: &str = "_start";

pub(super) struct Contracts<'a> {
    input: Input<'a>,
    /// The convention that a comment names for each function.
    comments: FxHashMap<Symbol, String>,
    named: RefCell<FxHashMap<String, Option<Rc<CallingConvention>>>>,
}

impl<'a> Contracts<'a> {
    pub(super) fn new(input: Input<'a>) -> Self {
        Self { input, comments: comments(&input), named: RefCell::default() }
    }

    /// What holds of a function that is called through a pointer.
    pub(super) fn usual(&self) -> Declaration {
        Declaration { convention: self.named("C"), ..Declaration::default() }
    }

    /// What is declared of a function; with no symbol, of the naked one.
    pub(super) fn of(&self, symbol: Option<Symbol>) -> (Declaration, Option<Signature>) {
        let Input { container, settings, context, .. } = self.input;
        let Some(symbol) = symbol else {
            let Container::Naked { convention, signature, never_returns } = container else {
                return Default::default();
            };
            let convention = self.named(convention.unwrap_or("C"));
            return (
                Declaration { convention, returns: Some(!never_returns), ..Declaration::default() },
                signature.cloned(),
            );
        };
        let (spelled, name) =
            (context.name(symbol).to_str_lossy(), (self.input.source_name)(symbol));
        let signature = name
            .as_deref()
            .filter(|_| !context.is_temporary(symbol))
            .and_then(self.input.signature);
        let stated = name
            .iter()
            .map(String::as_str)
            .chain([&*spelled])
            .find_map(|it| settings.convention_of(it));
        let outline = self.input.unwind.code.outline();
        let is_exported =
            outline.symbol(symbol).is_global || self.input.unwind.code.label(symbol).is_none();
        let convention = match (self.comments.get(&symbol), stated) {
            (Some(name), _) | (_, Some(Convention::Named(name))) => self.named(name),
            (_, Some(Convention::Clobbers(names))) => self.clobbering(names),
            (_, Some(_)) => None,
            _ if spelled == PROGRAM_ENTRY => None,
            // C cannot name it. This is how NASM spells a label that belongs to another.
            _ if signature.is_none()
                && spelled.contains('.')
                && !context.is_temporary(symbol)
                && is_exported
                && !outline.is_compiled =>
            {
                None
            }
            _ => self
                .named(signature.as_ref().and_then(|it| it.convention.as_deref()).unwrap_or("C")),
        };
        let arguments = convention
            .as_deref()
            .zip(signature.as_ref())
            .map(|(it, signature)| Arguments::new(self.input.machine, it, signature));
        let declaration = Declaration {
            convention,
            returns: signature.as_ref().map(|it| !it.never_returns),
            popped: arguments.and_then(|it| it.popped),
            name,
        };
        (declaration, signature)
    }

    /// The comments that name no convention of the target.
    pub(super) fn errors(&self) -> Vec<(Span, String)> {
        let unknown =
            self.comments.iter().filter(|it| it.1 != "none" && self.named(it.1).is_none());
        let mut errors: Vec<_> = unknown
            .map(|(&symbol, name)| {
                let (context, target) = (self.input.context, self.input.machine.target());
                let why = format!(
                    "`{}` is given the convention `{name}`, which {target} does not have",
                    context.name(symbol)
                );
                (context.symbol_span(symbol), why)
            })
            .collect();
        errors.sort_by_key(|it| it.0.start);
        errors
    }

    /// A convention by its name, as the build's flags change it.
    fn named(&self, name: &str) -> Option<Rc<CallingConvention>> {
        let new = || {
            let (mut convention, settings) =
                (CallingConvention::new(self.input.machine, name)?, self.input.settings);
            let (passing, flags) = (&mut convention.passing, &settings.code_generation);
            passing.stack_alignment = flags
                .stack_alignment
                .map_or(passing.stack_alignment, |it| it.min(passing.stack_alignment));
            if passing.integer_arguments.is_empty() {
                passing.integer_arguments = &passing.regparm_arguments
                    [..passing.regparm_arguments.len().min(flags.register_parameters.into())];
            }
            if settings.no_red_zone {
                convention.abi.red_zone = 0;
            }
            Some(Rc::new(convention))
        };
        self.named.borrow_mut().entry(name.into()).or_insert_with(new).clone()
    }

    /// A convention under which only these registers change, and any may carry an argument.
    fn clobbering(&self, names: &[String]) -> Option<Rc<CallingConvention>> {
        let (machine, mut convention) =
            (self.input.machine, CallingConvention::clone(&*self.named("C")?));
        let listed: Vec<Reg> = names
            .iter()
            .filter_map(|it| Some(machine.register(it)?.reg))
            .chain(machine.link_register())
            .collect();
        let abi = &mut convention.abi;
        let all = abi.preserved.iter().chain(&abi.clobbered).copied();
        (abi.clobbered, abi.preserved) = all.partition(|it| listed.contains(&it.reg));
        abi.arguments = (0..32).map(|it| Reg::new(Bank::General, it)).collect();
        convention.passing.stack_alignment = 1;
        convention.passing.shadow_space = 0;
        convention.is_private = true;
        Some(Rc::new(convention))
    }
}

/// Gives each comment to the function whose label is on its line, or else is the next.
fn comments(input: &Input<'_>) -> FxHashMap<Symbol, String> {
    let (code, context) = (input.unwind.code, input.context);
    let mut found = FxHashMap::default();
    // For each text, the comments that are yet to be given, the last one first.
    let mut waiting = FxHashMap::<*const u8, Vec<(usize, String)>>::default();
    for (_, node) in code.nodes() {
        let NodeKind::Label(symbol) = node.kind else { continue };
        let facts = code.outline().symbol(symbol);
        if !facts.is_global && facts.kind == Default::default() {
            continue;
        }
        let Some((text, at)) = typed_text(context, node.span) else { continue };
        let waiting = waiting.entry(text.as_ptr()).or_insert_with(|| find_comments(text));
        while let Some((_, name)) = waiting.pop_if(|it| it.0 <= at) {
            found.insert(symbol, name);
        }
    }
    found
}

/// The file in which the user typed the statement that led to `span`, and where.
fn typed_text(context: &Context, span: Span) -> Option<(&[u8], usize)> {
    let sources = context.sources();
    let span = sources
        .expansions(span)
        .take_while(|it| it.name != ".include")
        .last()
        .map_or(span, |it| it.call);
    if let Some((original, start)) = sources.line_in_original(span) {
        return Some((&original.text, start));
    }
    let location = sources.locate(span)?;
    Some((sources.file_text(location.file), location.range.start))
}

/// The start of each comment's line and the name in it, the last one first.
fn find_comments(text: &[u8]) -> Vec<(usize, String)> {
    let parse = |at: usize| {
        let rest = &text[at + COMMENT.len()..];
        let name = &rest[..rest.iter().take(64).position(|&it| it == b')')?];
        let line = memchr::memrchr(b'\n', &text[..at]).map_or(0, |it| it + 1);
        // In backquotes, the words are prose.
        (!text[..at].ends_with(b"`"))
            .then(|| (line, String::from_utf8_lossy(name.trim_ascii()).into()))
    };
    memchr::memmem::rfind_iter(text, COMMENT).filter_map(parse).collect()
}
