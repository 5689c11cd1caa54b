//! Expanding macros again, this time keeping track of where each token was written.
//!
//! The result is only ever compared with the real preprocessor's, so a mistake here costs the
//! precision of a location, and nothing else.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::definitions::{Definition, Definitions};
use super::file::File;
use super::provenance::{ExpansionId, ExpansionLog, Part, Spelling, Token};
use crate::c::lexer::{Kind, Span, raw_tokens};

/// Limits on the work for one statement. Past them, a finding points at the statement's line.
const MAX_TOKENS: usize = 2_000_000;
const MAX_TEXT: usize = 64 << 20;
const MAX_ARGUMENT_DEPTH: u32 = 100;

/// What a token of a definition becomes: most often itself.
type Replacement = SmallVec<[Token; 1]>;

pub(super) struct Expander<'a> {
    log: &'a mut ExpansionLog,
    definitions: Definitions<'a>,
    /// The macros being expanded, which do not expand again.
    active: Vec<Rc<Definition>>,
    depth: u32,
    tokens_made: usize,
}

/// The tokens still to be read.
struct Input<'a> {
    /// In reverse; `None` ends a macro's expansion.
    pending: Vec<Option<Token>>,
    source: Option<SourceLines<'a>>,
}

/// Lines of a source file.
pub(super) struct SourceLines<'a> {
    file: &'a Arc<File>,
    rest: &'a [(Kind, Span)],
    /// The lines that gave output, in order.
    live_lines: &'a [u32],
    /// Where the last token read ends.
    position: u32,
    after_directive: bool,
}

/// The use of a macro.
struct Call<'a> {
    definition: &'a Definition,
    expansion: ExpansionId,
    arguments: Vec<Vec<Token>>,
    expanded: Vec<Option<Vec<Token>>>,
}

impl<'a> SourceLines<'a> {
    pub(super) fn new(file: &'a Arc<File>, live_lines: &'a [u32]) -> Option<Self> {
        let position = file.line(*live_lines.first()?)?.start;
        let rest = &file.code()[file.code().partition_point(|(_, span)| span.start < position)..];
        Some(Self { file, rest, live_lines, position, after_directive: false })
    }

    /// The next token. Outside a macro's arguments, it ends after the last live line, and leaves
    /// out what `#if` did.
    fn next(&mut self, in_arguments: bool) -> Option<(Kind, Span)> {
        loop {
            let &(kind, span) = self.rest.first()?;
            let line = || self.file.line_of(span.start);
            let is_needed = in_arguments || line() == self.file.line_of(self.position);
            if !is_needed && line() > *self.live_lines.last()? {
                return None;
            }
            self.rest = &self.rest[1..];
            self.after_directive |= kind == Kind::Hash;
            let is_live =
                || !self.after_directive || self.live_lines.binary_search(&line()).is_ok();
            if kind != Kind::Hash && (is_needed || is_live()) {
                self.position = span.end;
                return Some((kind, span));
            }
        }
    }
}

impl<'a> Expander<'a> {
    pub(super) fn new(log: &'a mut ExpansionLog, definitions: Definitions<'a>) -> Self {
        Self { log, definitions, active: Vec::new(), depth: 0, tokens_made: 0 }
    }

    /// What `source` expands to; `None` past a limit.
    pub(super) fn lines(mut self, source: SourceLines<'_>) -> Option<Vec<Token>> {
        self.expand(Input { pending: Vec::new(), source: Some(source) })
    }

    fn next(&mut self, input: &mut Input<'_>, in_arguments: bool) -> Option<Token> {
        self.end_finished_macros(input);
        if let Some(token) = input.pending.pop() {
            return token;
        }
        let source = input.source.as_mut()?;
        let before = source.position;
        let (kind, span) = source.next(in_arguments)?;
        let has_space = span.start > before;
        Some(Token {
            has_space,
            ..self.log.written(source.file, true, kind, span, ExpansionId::TOP)
        })
    }

    fn end_finished_macros(&mut self, input: &mut Input<'_>) {
        while input.pending.pop_if(|item| item.is_none()).is_some() {
            self.active.pop();
        }
    }

    fn parenthesis_follows(&mut self, input: &mut Input<'_>) -> bool {
        self.end_finished_macros(input);
        let in_source = || Some(input.source.as_ref()?.rest.first()?.0);
        let pending = input.pending.last().copied().flatten();
        pending.map(|token| token.kind).or_else(in_source) == Some(Kind::OpenParen)
    }

    fn expand(&mut self, mut input: Input<'_>) -> Option<Vec<Token>> {
        let mut output = Vec::with_capacity(input.pending.len());
        while let Some(mut name) = self.next(&mut input, false) {
            let is_candidate = name.kind == Kind::Name && !name.is_painted;
            let found = is_candidate.then(|| self.definitions.get(self.log.text(&name))).flatten();
            name.is_painted |= found.iter().any(|a| self.active.iter().any(|b| Rc::ptr_eq(a, b)));
            let is_used = |definition: &Rc<Definition>| {
                !name.is_painted
                    && (definition.parameters.is_none() || self.parenthesis_follows(&mut input))
            };
            let Some(definition) = found.filter(is_used) else {
                output.push(name);
                continue;
            };
            let (arguments, last) = self.arguments(&mut input, &definition, name)?;
            let expansion = self.log.enter(name.provenance, last.provenance);
            let expanded = vec![None; arguments.len()];
            let mut call = Call { definition: &definition, expansion, arguments, expanded };
            let mut body = self.substitute(&mut call, &definition.body)?;
            if let Some(first) = body.first_mut() {
                first.has_space = name.has_space;
            }
            input.pending.reserve(body.len() + 1);
            input.pending.push(None);
            input.pending.extend(body.into_iter().rev().map(Some));
            self.active.push(definition);
        }
        Some(output)
    }

    /// One list for each parameter, and the last token of the call.
    fn arguments(
        &mut self,
        input: &mut Input<'_>,
        definition: &Definition,
        name: Token,
    ) -> Option<(Vec<Vec<Token>>, Token)> {
        let Some(parameters) = &definition.parameters else { return Some((Vec::new(), name)) };
        self.next(input, true)?;
        let (mut arguments, mut depth) = (vec![Vec::new()], 0u32);
        loop {
            let token = self.next(input, true)?;
            self.spend(1)?;
            let takes_commas = definition.is_variadic && arguments.len() == parameters.len();
            match token.kind {
                Kind::CloseParen if depth == 0 => {
                    arguments.resize(parameters.len(), Vec::new());
                    return Some((arguments, token));
                }
                Kind::Comma if depth == 0 && !takes_commas => {
                    arguments.push(Vec::new());
                    continue;
                }
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                _ => {}
            }
            arguments.last_mut()?.push(token);
        }
    }

    fn spend(&mut self, tokens: usize) -> Option<()> {
        self.tokens_made += tokens + 1;
        (self.tokens_made <= MAX_TOKENS && self.log.text.len() <= MAX_TEXT).then_some(())
    }

    /// `body`, with the arguments put in, and `#` and `##` carried out.
    fn substitute(&mut self, call: &mut Call<'_>, body: &[(Kind, Span)]) -> Option<Vec<Token>> {
        let mut output: Vec<Token> = Vec::with_capacity(body.len());
        // Whether the left side of a `##` gave any token.
        let mut has_left = false;
        let mut index = 0;
        while let Some(&(kind, span)) = body.get(index) {
            if kind == Kind::Paste {
                index += 1;
                continue;
            }
            let previous = index.checked_sub(1).map(|index| body[index]);
            let is_pasted = previous.is_some_and(|(kind, _)| kind == Kind::Paste);
            let (mut tokens, length) = self.replacement(call, &body[index..], is_pasted)?;
            self.spend(tokens.len())?;
            index += length;
            if let Some(first) = tokens.first_mut() {
                first.has_space = previous.is_some_and(|(_, before)| before.end < span.start);
            }
            let is_empty = tokens.is_empty();
            match output.pop_if(|_| is_pasted && has_left) {
                // GNU C drops the comma of `, ## __VA_ARGS__` when there are no arguments.
                Some(comma) if comma.kind == Kind::Comma => {
                    output.extend((!is_empty).then_some(comma))
                }
                Some(left) if is_empty => output.push(left),
                Some(left) => tokens[0] = self.paste(left, &tokens[0]),
                None => {}
            }
            has_left = !is_empty || is_pasted && has_left;
            output.extend_from_slice(&tokens);
        }
        Some(output)
    }

    /// What the start of `body` becomes, and how many of its tokens that takes.
    fn replacement(
        &mut self,
        call: &mut Call<'_>,
        body: &[(Kind, Span)],
        is_pasted: bool,
    ) -> Option<(Replacement, usize)> {
        let Definition { file, is_in_source, .. } = call.definition;
        let ((kind, span), next) = (body[0], body.get(1).copied());
        let parameter = |span: Span| call.definition.parameter(span.of(&file.bytes));
        if let Some((_, name)) = next.filter(|_| kind == Kind::Hash)
            && let Some(index) = parameter(name)
        {
            let own = self.log.written(file, *is_in_source, kind, span.to(name), call.expansion);
            return Some((smallvec![self.stringify(own, &call.arguments[index])], 2));
        }
        if span.of(&file.bytes) == b"__VA_OPT__" {
            let mut depth = 0;
            let close = body.iter().position(|&(kind, _)| {
                depth += i32::from(kind == Kind::OpenParen) - i32::from(kind == Kind::CloseParen);
                kind == Kind::CloseParen && depth == 0
            })?;
            let inside = if call.arguments.last()?.is_empty() { &[] } else { body.get(2..close)? };
            return Some((self.deeper(|this| this.substitute(call, inside))?.into(), close + 1));
        }
        let own = self.log.written(file, *is_in_source, kind, span, call.expansion);
        let Some(index) = parameter(span) else { return Some((smallvec![own], 1)) };
        let mut tokens: Replacement =
            if is_pasted || next.is_some_and(|(kind, _)| kind == Kind::Paste) {
                SmallVec::from_slice(&call.arguments[index])
            } else if let Some(expanded) = &call.expanded[index] {
                SmallVec::from_slice(expanded)
            } else {
                let pending = call.arguments[index].iter().rev().copied().map(Some).collect();
                let expanded = self.deeper(|this| this.expand(Input { pending, source: None }))?;
                SmallVec::from_slice(call.expanded[index].insert(expanded))
            };
        tokens
            .iter_mut()
            .for_each(|token| self.log.pass_through(&mut token.provenance, own.provenance));
        Some((tokens, 1))
    }

    fn deeper<T>(&mut self, run: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth <= MAX_ARGUMENT_DEPTH { run(self) } else { None };
        self.depth -= 1;
        result
    }

    /// `own` is the `#parameter`.
    fn stringify(&mut self, own: Token, argument: &[Token]) -> Token {
        let (mut text, mut parts) = (vec![b'"'], Vec::new());
        for &(mut token) in argument {
            text.extend((token.has_space && !parts.is_empty()).then_some(b' '));
            let start = text.len();
            let is_literal = matches!(token.kind, Kind::String | Kind::Character);
            for &byte in self.log.text(&token) {
                text.extend((is_literal && b"\"\\".contains(&byte)).then_some(b'\\'));
                text.push(byte);
            }
            self.log.pass_through(&mut token.provenance, own.provenance);
            parts.push(Part { bytes: Span::new(start..text.len()), token });
        }
        text.push(b'"');
        self.tokens_made += parts.len();
        let spelling = Spelling::Stringified(self.log.add_parts(parts));
        Token { kind: Kind::String, text: self.log.add_text(&text), spelling, ..own }
    }

    fn paste(&mut self, left: Token, right: &Token) -> Token {
        let text = [self.log.text(&left), self.log.text(right)].concat();
        let kind = raw_tokens(&text, 0).next().map_or(Kind::Stray, |(kind, _)| kind);
        let text = self.log.add_text(&text);
        Token { kind, text, spelling: Spelling::Derived, is_painted: false, ..left }
    }
}
