//! Macros and repeats.
//!
//! A body is collected unread (`capture`). At a call, the operands are split (`arguments`) and
//! substituted for the body's parameters (`template`), and the result is stacked on the text being
//! read (`source`).

mod arguments;
mod capture;
mod repeat;
mod source;
mod template;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use asmlens_mc::{Cause, Diagnostic, Expr, ObjectFormat, Span, Symbol, Text};
use rustc_hash::FxHashMap;

use self::arguments::{MacroArgument, Operands};
use self::capture::BodyUse;
pub(crate) use self::capture::{Capture, capture};
pub(crate) use self::repeat::{for_each_character, for_each_value, repeat};
pub(crate) use self::source::{Input, exit, include};
use self::template::{ParameterSyntax, Template};
use crate::cursor::Quoted;
use crate::{Cursor, Result, Token};

/// Parameters are found by searching a list, which must stay short.
const MAX_PARAMETERS: usize = 1_000;

/// What keeping a macro costs against the limit on expanded text, and each of its parameters.
const DEFINITION_COST: usize = 384;
const PARAMETER_COST: usize = 96;

#[derive(Default)]
pub(crate) struct Macros {
    /// By name in lower case, unless the assembler tells cases apart.
    defined: FxHashMap<Vec<u8>, Arc<Macro>>,
    /// Kept for its allocation.
    key: Vec<u8>,
    /// The same.
    arguments: Vec<MacroArgument>,
    /// A Bloom filter of macro names, hashed by [`shape`], which spares most instructions a look-up.
    shapes: [u64; 16],
    has_dotted: bool,
    /// `.altmacro`
    pub(crate) alternate: bool,
    /// What `\@` gives.
    pub(crate) calls: u64,
    /// How many names `LOCAL` has made.
    locals: u64,
}

pub(crate) struct Macro {
    header: Header,
    body: Text,
    /// Made at the first call, without and with `.altmacro`.
    templates: [OnceLock<Template>; 2],
    /// What `\+` gives.
    calls: AtomicU64,
}

struct Header {
    name: Arc<str>,
    span: Span,
    parameters: Vec<Parameter>,
}

impl Header {
    fn fault(&self, span: Span, message: String) -> Box<Diagnostic> {
        Diagnostic::error(Cause::Invalid, span, message)
            .with_related(self.span, "the macro is defined here")
    }
}

struct Parameter {
    name: Vec<u8>,
    default: MacroArgument,
    is_required: bool,
    is_variadic: bool,
}

impl Macros {
    #[inline(always)]
    pub(crate) fn find(&mut self, name: &[u8], ignores_case: bool) -> Option<Arc<Macro>> {
        if self.shapes[shape(name) / 64] >> (shape(name) % 64) & 1 == 1 {
            return self.look_up(name, ignores_case);
        }
        None
    }

    #[inline(never)]
    fn look_up(&mut self, name: &[u8], ignores_case: bool) -> Option<Arc<Macro>> {
        self.set_key(name, ignores_case);
        self.defined.get(&self.key).cloned()
    }

    fn set_key(&mut self, name: &[u8], ignores_case: bool) {
        self.key.clear();
        self.key.extend_from_slice(name);
        if ignores_case {
            self.key.make_ascii_lowercase();
        }
    }

    /// Whether any macro could be taken for a directive.
    #[inline]
    pub(crate) fn has_dotted(&self) -> bool {
        self.has_dotted
    }
}

/// A number below 1024 from a name's length and first letter, whatever its case.
#[inline]
fn shape(name: &[u8]) -> usize {
    name.len() % 32 * 32 + name.first().map_or(0, |&first| usize::from(first) % 32)
}

/// `.macro name[,] [parameter[:req|:vararg][=default]]...`
pub(crate) fn define(cursor: &mut Cursor<'_>) -> Result<()> {
    let opener = cursor.statement_span();
    let header = match cursor.token() {
        Token::Identifier => header(cursor, cursor.span()),
        _ => Err(cursor.expected("the macro's name")),
    };
    open(cursor, header, opener)
}

/// `name: .macro [parameter]...`. For GNU as, the name is also a symbol that stands for 0.
#[cold]
pub(crate) fn define_by_label(cursor: &mut Cursor<'_>, label: Symbol, name: Span) -> Result<()> {
    let (opener, header) = (name.to(cursor.span()), header(cursor, name));
    open(cursor, header, opener)?;
    cursor.assign(label, Expr::Constant(0), name)?;
    let text = [cursor.context().name(label).as_bytes(), b" = 0"].concat();
    cursor.out.statement(&cursor.state.context, &text, Span::NONE);
    Ok(())
}

fn open(cursor: &mut Cursor<'_>, header: Result<Header>, opener: Span) -> Result<()> {
    let (purpose, result) = match header {
        Ok(header) => (BodyUse::Define(header), Ok(())),
        Err(error) => (BodyUse::DiscardMacro, Err(error)),
    };
    cursor.state.capture = Some(Capture::new(purpose, opener));
    result
}

/// Takes the current token and the parameters after it, for the macro whose name is at `span`.
fn header(cursor: &mut Cursor<'_>, span: Span) -> Result<Header> {
    let name = String::from_utf8_lossy(cursor.slice(span).bytes()).into();
    let mut operands = Operands::after_name(cursor);
    let mut parameters: Vec<Parameter> = Vec::new();
    operands.skip_separator();
    while !operands.is_empty() {
        let place = operands.span(cursor);
        let Some(name) = operands.name() else {
            return Err(cursor.error(place, "expected a parameter's name"));
        };
        let qualifier = if operands.eat(b':') { operands.name() } else { Some(Vec::new()) };
        let (is_required, is_variadic) = match qualifier.as_deref() {
            Some(word @ (b"" | b"req" | b"vararg")) => (word == b"req", word == b"vararg"),
            _ => return Err(cursor.error(place, "expected `req` or `vararg` after the colon")),
        };
        if parameters.len() == MAX_PARAMETERS {
            let message = format!("this macro is past the limit of {MAX_PARAMETERS} parameters");
            return Err(Diagnostic::error(Cause::Limit, place, message));
        }
        if parameters.iter().any(|other| other.name == name) {
            return Err(cursor.error(place, format!("two parameters are called {}", Quoted(&name))));
        }
        if parameters.last().is_some_and(|last| last.is_variadic) {
            return Err(cursor.error(place, "no parameter can follow a `vararg` one"));
        }
        let default =
            if operands.eat(b'=') { operands.value(cursor)? } else { MacroArgument::default() };
        parameters.push(Parameter { name, default, is_required, is_variadic });
        operands.skip_separator();
    }
    Ok(Header { name, span, parameters })
}

/// Adds a macro whose body is complete.
fn register(cursor: &mut Cursor<'_>, header: Header, body: Text) -> Result<()> {
    let (name, span, is_gnu) = (header.name.clone(), header.span, cursor.is_gnu());
    let spelling = cursor.context().sources().text(span).to_vec();
    if let Some(first) = cursor.state.macros.find(&spelling, is_gnu) {
        let message = format!("the macro `{name}` is already defined");
        return Err(Diagnostic::error(Cause::Redefinition, span, message)
            .with_related(first.header.span, "first defined here"));
    }
    if is_gnu && cursor.state.directives.find(&spelling, spelling.len()).is_some() {
        cursor.warn(span, format!("`{name}` is a directive, so this macro is ignored"));
        return Ok(());
    }
    cursor.state.keep(DEFINITION_COST + header.parameters.len() * PARAMETER_COST, span)?;
    let macros = &mut cursor.state.macros;
    macros.set_key(&spelling, is_gnu);
    macros.shapes[shape(&spelling) / 64] |= 1 << (shape(&spelling) % 64);
    macros.has_dotted |= name.starts_with('.');
    let definition = Macro { header, body, templates: Default::default(), calls: 0.into() };
    macros.defined.insert(macros.key.clone(), Arc::new(definition));
    cursor.out.macro_defined(&cursor.state.context, &name, span);
    Ok(())
}

/// `.purgem name[, name]...`
pub(crate) fn purge(cursor: &mut Cursor<'_>) -> Result<()> {
    loop {
        let (span, is_gnu) = (cursor.span(), cursor.is_gnu());
        let name = cursor.identifier()?;
        let macros = &mut cursor.state.macros;
        macros.set_key(name, is_gnu);
        let missing = || format!("there is no macro {} to remove", Quoted(name));
        match macros.defined.remove(&macros.key) {
            Some(it) => cursor.out.macro_removed(&cursor.state.context, &it.header.name, span),
            None => cursor.object(span, missing())?,
        }
        if !cursor.eat(Token::Comma) {
            return Ok(());
        }
    }
}

/// `name [[parameter=]argument]...`
pub(crate) fn call(cursor: &mut Cursor<'_>, definition: &Macro) -> Result<()> {
    let Macro { header, body, templates, calls } = definition;
    let by_position =
        cursor.context().format() == ObjectFormat::MachO && header.parameters.is_empty();
    let mut arguments = std::mem::take(&mut cursor.state.macros.arguments);
    match by_position {
        true => arguments = Operands::after_name(cursor).values(cursor)?,
        false => bind(cursor, header, &mut arguments)?,
    }
    let span = cursor.statement_span();
    cursor.out.macro_called(&cursor.state.context, &header.name, span);
    let state = &mut *cursor.state;
    let syntax = ParameterSyntax { by_position, is_macro: true, ..ParameterSyntax::of(state) };
    let template = templates[usize::from(syntax.alternate)].get_or_init(|| {
        let names: Vec<_> = header.parameters.iter().map(|it| it.name.as_slice()).collect();
        Template::new(header.name.clone(), body.clone(), &names, syntax)
    });
    let own_calls = calls.load(Relaxed);
    calls.store(own_calls + 1, Relaxed);
    let text = template.fill(state, &arguments, own_calls, span)?;
    state.macros.arguments = arguments;
    state.macros.calls += 1;
    state.enter_macro(text, span)
}

/// Takes a call, and leaves in `arguments` one for each parameter.
fn bind(
    cursor: &mut Cursor<'_>,
    header: &Header,
    arguments: &mut Vec<MacroArgument>,
) -> Result<()> {
    let Header { name, parameters, .. } = header;
    cursor.state.spend(parameters.len(), header.span)?;
    let fixed = parameters.len() - usize::from(parameters.last().is_some_and(|it| it.is_variadic));
    let is_plain = arguments::plain_words(cursor, fixed, arguments);
    arguments.resize_with(parameters.len(), MacroArgument::default);
    if !is_plain {
        bind_any(cursor, header, arguments)?;
    }
    for (argument, parameter) in arguments.iter_mut().zip(parameters) {
        if argument.text.is_empty() {
            if parameter.is_required {
                let message = format!("`{name}` needs a value for {}", Quoted(&parameter.name));
                return Err(header.fault(cursor.statement_span(), message));
            }
            cursor.state.spend(parameter.default.text.len(), header.span)?;
            argument.clone_from(&parameter.default);
        }
    }
    Ok(())
}

fn bind_any(
    cursor: &mut Cursor<'_>,
    header: &Header,
    arguments: &mut [MacroArgument],
) -> Result<()> {
    let Header { name, parameters, .. } = header;
    let mut operands = Operands::after_name(cursor);
    let (mut position, mut has_keyword) = (0, false);
    while !operands.is_empty() {
        let place = operands.span(cursor);
        let index = if let Some(keyword) = operands.keyword() {
            has_keyword = true;
            parameters.iter().position(|it| it.name == keyword).ok_or_else(|| {
                header.fault(place, format!("`{name}` has no parameter {}", Quoted(&keyword)))
            })?
        } else if has_keyword {
            let message = "this argument follows a named one, so it needs a name too";
            return Err(header.fault(place, message.into()));
        } else if position == parameters.len() {
            let message = format!("too many arguments: `{name}` takes {position}");
            return Err(header.fault(place, message));
        } else {
            position += 1;
            position - 1
        };
        arguments[index] = match parameters[index].is_variadic && !has_keyword {
            true => operands.remainder(cursor),
            false => operands.value(cursor)?,
        };
        operands.skip_separator();
    }
    Ok(())
}

/// `.ifc first, second`, which compares text as it is after blanks are dropped.
pub(crate) fn are_same_text(cursor: &mut Cursor<'_>) -> Result<bool> {
    let operands = Operands::here(cursor);
    let (first, second) =
        operands.pair().ok_or_else(|| cursor.expected("`,` and a second text"))?;
    Ok(first == second)
}
