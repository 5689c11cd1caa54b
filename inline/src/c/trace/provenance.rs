//! The record of an expansion: where each token was written, and which macros it went through.

use std::sync::Arc;

use super::file::File;
use crate::block::Location;
use crate::c::lexer::{Kind, Span};

/// How many uses of macros a location lists.
const MAX_EXPANSIONS_SHOWN: usize = 64;

/// One use of a macro.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::c) struct ExpansionId(u32);

impl ExpansionId {
    /// Text outside any macro's definition.
    pub(in crate::c) const TOP: Self = Self(0);
}

#[derive(Clone, Copy)]
struct Expansion {
    /// The macro's name, and the `)` after its arguments.
    ends: [Provenance; 2],
    depth: u32,
}

/// A token's place in a file, in one use of the macro that holds it.
struct Node {
    /// An index into the files; `None` in a macro from the command line.
    file: Option<u32>,
    span: Span,
    expansion: ExpansionId,
    is_parameter: bool,
}

/// Where a token was written, and the macro parameters that it has replaced.
#[derive(Clone, Copy)]
pub(super) struct Provenance {
    node: u32,
    parameters: Option<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) text: Span,
    pub(super) provenance: Provenance,
    pub(super) spelling: Spelling,
    pub(super) has_space: bool,
    /// Whether it is "painted blue": it names a macro that must not expand again.
    pub(super) is_painted: bool,
}

/// How a token's text corresponds to the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    /// Byte for byte, but for continued lines.
    Verbatim,
    /// By the [`Part`]s in this range.
    Stringified(Span),
    /// Only as a whole: it was pasted, or is `__LINE__`.
    Derived,
}

/// One token inside a string that `#` made.
pub(super) struct Part {
    pub(super) bytes: Span,
    pub(super) token: Token,
}

/// A stretch of a file, in one use of the macro that holds it.
#[derive(Clone, Copy)]
pub(in crate::c) struct SourceSpan<'a> {
    pub(in crate::c) file: &'a Arc<File>,
    pub(in crate::c) span: Span,
    pub(in crate::c) expansion: ExpansionId,
}

#[derive(Default)]
pub(super) struct ExpansionLog {
    pub(super) text: Vec<u8>,
    files: Vec<Arc<File>>,
    nodes: Vec<Node>,
    expansions: Vec<Expansion>,
    /// A parameter's node, and the parameter before it.
    parameters: Vec<(u32, Option<u32>)>,
    parts: Vec<Part>,
}

/// The offsets of the bytes that are left when continued lines are joined and CRLF is read as LF.
fn logical_bytes(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            at += match text.get(at..)? {
                [] => return None,
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\\', b'\n', ..] => 2,
                [b'\r', b'\n', ..] => 1,
                _ => break,
            };
        }
        at += 1;
        Some(at - 1)
    })
}

impl ExpansionLog {
    pub(super) fn text(&self, token: &Token) -> &[u8] {
        token.text.of(&self.text)
    }

    /// About how many bytes it takes.
    pub(super) fn size(&self) -> usize {
        self.text.len()
            + size_of_val(&self.nodes[..])
            + size_of_val(&self.expansions[..])
            + size_of_val(&self.parameters[..])
            + size_of_val(&self.parts[..])
    }

    pub(super) fn add_text(&mut self, text: &[u8]) -> Span {
        self.text.extend_from_slice(text);
        Span::new(self.text.len() - text.len()..self.text.len())
    }

    pub(super) fn add_parts(&mut self, parts: Vec<Part>) -> Span {
        let start = self.parts.len();
        self.parts.extend(parts);
        Span::new(start..self.parts.len())
    }

    /// The token at `span` of `file`.
    pub(super) fn written(
        &mut self,
        file: &Arc<File>,
        is_in_source: bool,
        kind: Kind,
        span: Span,
        expansion: ExpansionId,
    ) -> Token {
        let (source, start) = (span.of(&file.bytes), self.text.len());
        if source.contains(&b'\n') {
            self.text.extend(logical_bytes(source).map(|at| source[at]));
        } else {
            self.text.extend_from_slice(source);
        }
        if !self.files.last().is_some_and(|last| Arc::ptr_eq(last, file)) {
            self.files.push(file.clone());
        }
        self.nodes.push(Node {
            file: is_in_source.then_some(self.files.len() as u32 - 1),
            span,
            expansion,
            is_parameter: false,
        });
        Token {
            kind,
            text: Span::new(start..self.text.len()),
            provenance: Provenance { node: self.nodes.len() as u32 - 1, parameters: None },
            spelling: Spelling::Verbatim,
            has_space: false,
            is_painted: false,
        }
    }

    /// Starts the use of a macro that runs from `name` to `last`.
    pub(super) fn enter(&mut self, name: Provenance, last: Provenance) -> ExpansionId {
        let innermost = name.parameters.map_or(name.node, |at| self.parameters[at as usize].0);
        let depth = self.depth(self.nodes[innermost as usize].expansion);
        let depth = depth.max(self.depth(self.nodes[name.node as usize].expansion)) + 1;
        self.expansions.push(Expansion { ends: [name, last], depth });
        ExpansionId(self.expansions.len() as u32)
    }

    pub(super) fn pass_through(&mut self, provenance: &mut Provenance, parameter: Provenance) {
        self.nodes[parameter.node as usize].is_parameter = true;
        self.parameters.push((parameter.node, provenance.parameters));
        provenance.parameters = Some(self.parameters.len() as u32 - 1);
    }

    fn expansion(&self, id: ExpansionId) -> Option<&Expansion> {
        self.expansions.get(id.0.checked_sub(1)? as usize)
    }

    fn depth(&self, id: ExpansionId) -> u32 {
        self.expansion(id).map_or(0, |expansion| expansion.depth)
    }

    /// Where `provenance` starts.
    pub(super) fn spot(&self, provenance: Provenance) -> Option<SourceSpan<'_>> {
        self.node_spot(provenance.node)
    }

    fn node_spot(&self, node: u32) -> Option<SourceSpan<'_>> {
        let Node { file, span, expansion, .. } = &self.nodes[node as usize];
        Some(SourceSpan {
            file: &self.files[(*file)? as usize],
            span: *span,
            expansion: *expansion,
        })
    }

    /// Where the byte at `offset` of `token` was written, as closely as can be said.
    pub(super) fn byte(&self, token: &Token, offset: u32) -> (Provenance, Option<Span>) {
        match token.spelling {
            Spelling::Verbatim => {
                let byte =
                    self.spot(token.provenance).and_then(|SourceSpan { file, span, .. }| {
                        let is_plain = span.range().len() == token.text.range().len();
                        let mut bytes = logical_bytes(span.of(&file.bytes)).map(|at| at as u32);
                        let start = span.start
                            + if is_plain { offset } else { bytes.nth(offset as usize)? };
                        Some(Span { start, end: start + 1 })
                    });
                (token.provenance, byte)
            }
            Spelling::Stringified(parts) => {
                let parts = &self.parts[parts.range()];
                let before = &parts[..parts.partition_point(|part| part.bytes.start <= offset)];
                match before.last().or(parts.first()) {
                    Some(Part { bytes, token })
                        if bytes.range().contains(&(offset as usize))
                            && bytes.range().len() == token.text.range().len() =>
                    {
                        self.byte(token, offset - bytes.start)
                    }
                    part => (part.map_or(token.provenance, |part| part.token.provenance), None),
                }
            }
            Spelling::Derived => (token.provenance, None),
        }
    }

    /// A token's macro backtrace: where it was written, each parameter that it replaced, and
    /// the uses of the macros around it. `side` picks their first or last token.
    pub(super) fn backtrace(
        &self,
        (provenance, byte): (Provenance, Option<Span>),
        side: usize,
    ) -> Vec<(u32, SourceSpan<'_>)> {
        let outer = |provenance: &Provenance| {
            Some(self.expansion(self.nodes[provenance.node as usize].expansion)?.ends[side])
        };
        let nodes = std::iter::successors(Some(provenance), outer).flat_map(|provenance| {
            let link = |at: Option<u32>| at.map(|at| self.parameters[at as usize]);
            let links =
                std::iter::successors(link(provenance.parameters), move |&(_, next)| link(next));
            std::iter::once(provenance.node).chain(links.map(|(node, _)| node))
        });
        let narrowed = |node| {
            let spot = self.node_spot(node)?;
            Some((
                node,
                SourceSpan {
                    span: byte.filter(|_| node == provenance.node).unwrap_or(spot.span),
                    ..spot
                },
            ))
        };
        nodes.take(4 * MAX_EXPANSIONS_SHOWN).filter_map(narrowed).collect()
    }

    /// The innermost stretch of source that holds both ends.
    pub(super) fn range(&self, ends: [(Provenance, Option<Span>); 2]) -> Option<SourceSpan<'_>> {
        let (starts, finishes) = (self.backtrace(ends[0], 0), self.backtrace(ends[1], 1));
        let mut best: Option<SourceSpan<'_>> = None;
        let mut best_rank = None;
        for (i, &(start_node, start)) in starts.iter().enumerate() {
            for (j, &(finish_node, finish)) in finishes.iter().enumerate() {
                if start.expansion != finish.expansion
                    || !Arc::ptr_eq(start.file, finish.file)
                    || start.span.start >= finish.span.end
                {
                    continue;
                }
                // A parameter that holds both ends says less than its argument does.
                let is_own = (start_node, finish_node) == (ends[0].0.node, ends[1].0.node);
                let is_parameter =
                    start_node == finish_node && self.nodes[start_node as usize].is_parameter;
                let rank = (is_own, !is_parameter, self.depth(start.expansion), usize::MAX - i - j);
                if Some(rank) > best_rank {
                    best = Some(SourceSpan { span: start.span.to(finish.span), ..start });
                    best_rank = Some(rank);
                }
            }
        }
        best.or(starts.first().map(|&(_, spot)| spot))
    }

    /// `spot`, with the uses of the macros that hold it.
    pub(super) fn location(&self, spot: SourceSpan<'_>) -> Location {
        let outer = |spot: &SourceSpan<'_>| {
            self.range(self.expansion(spot.expansion)?.ends.map(|end| (end, None)))
        };
        let uses: Vec<_> =
            std::iter::successors(outer(&spot), outer).take(MAX_EXPANSIONS_SHOWN).collect();
        let link = |outer: Option<Box<Location>>, spot: &SourceSpan<'_>| Location {
            expanded_at: outer,
            ..spot.file.location(spot.span)
        };
        link(uses.iter().rev().fold(None, |outer, spot| Some(Box::new(link(outer, spot)))), &spot)
    }
}
