//! One pass over a translation unit that finds its asm statements and notes where names are
//! declared.
//!
//! It works out no types, and passes over function bodies that hold no asm. Whatever it fails to
//! understand is read as an expression, in which it still sees every `asm` keyword.

mod cxx;
mod declaration;
mod expression;
mod guard;
mod names;

use memchr::memmem;
use rustc_hash::FxHashMap;

use self::declaration::DeclContext;
use self::expression::Terminator;
pub(super) use self::guard::{Branch, Guard};
use self::guard::{Branches, Labels};
pub(super) use self::names::{
    ConstContext, Entry, EntryId, EntryKind, NameSpace, Path, ScopeId, ScopeKind, SymbolTable,
};
use super::lexer::{Cursor, Kind, Span, end_of_braces, is_name_byte};
use super::statement::Statement;

/// Beyond this depth of blocks, asm is still found, but nothing is known of its operands.
const MAX_DEPTH: u32 = 128;

/// What the pass finds.
#[derive(Debug)]
pub(super) struct Outline {
    pub(super) names: SymbolTable,
    /// The blocks of functions with asm, and the bodies of classes, by the offset of their `{`.
    pub(super) blocks: FxHashMap<u32, Compound>,
    /// The labels of register variables at file scope.
    pub(super) global_registers: Vec<u32>,
    pub(super) switches: Vec<Labels>,
    /// By the scope that holds them.
    pub(super) template_parameters: FxHashMap<ScopeId, Vec<TemplateParameter>>,
    /// Where each `#pragma` starts.
    pub(super) pragmas: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TemplateParameter {
    /// Unless it has no name.
    pub(super) entry: Option<EntryId>,
    pub(super) default: Option<Span>,
}

/// A `{ ... }` that is a scope.
#[derive(Clone, Copy, Debug)]
pub(super) struct Compound {
    pub(super) scope: ScopeId,
    /// It gives a statement expression its value.
    pub(super) last_statement: u32,
    pub(super) end: u32,
}

/// An asm statement, and what is around it.
#[derive(Debug)]
pub(super) struct AsmSite {
    pub(super) keyword: Span,
    pub(super) statement: Result<Statement, &'static str>,
    pub(super) scope: ScopeId,
    pub(super) function: Option<FunctionDefinition>,
    pub(super) guards: Vec<Guard>,
    /// Whether it is inside any `if` or `switch`.
    pub(super) is_in_branch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FunctionDefinition {
    /// All that comes before its body.
    pub(super) head: Span,
    pub(super) entry: Option<EntryId>,
}

/// The outline of the text from `cursor` on, and its asm in source order.
/// Text without asm is passed over, unless `is_needed`.
pub(super) fn scan(cursor: Cursor<'_>, is_needed: bool) -> (Outline, Vec<AsmSite>) {
    /// About how much text there is for each name, in the headers of large projects.
    const BYTES_PER_NAME: usize = 128;
    let (text, is_cxx) = (cursor.source(), cursor.is_cxx);
    let candidates = asm_words(text);
    let is_needed = is_needed || !candidates.is_empty();
    let expected = if is_needed { text.len() / BYTES_PER_NAME } else { 0 };
    let mut scanner = Scanner {
        cursor,
        candidates,
        next_candidate: 0,
        outline: Outline {
            names: SymbolTable::new(expected),
            blocks: FxHashMap::default(),
            global_registers: Vec::new(),
            switches: Vec::new(),
            template_parameters: FxHashMap::default(),
            pragmas: memmem::find_iter(text, b"#pragma ").collect(),
        },
        sites: Vec::new(),
        branches: Branches::default(),
        scope: ScopeId::FILE,
        function: None,
        has_c_linkage: !is_cxx,
        depth: 0,
    };
    while is_needed && scanner.cursor.kind != Kind::End {
        scanner.items();
        scanner.cursor.eat(Kind::CloseBrace);
    }
    (scanner.outline, scanner.sites)
}

/// Where the text has a word that may be the keyword. Those in strings do no harm.
fn asm_words(text: &[u8]) -> Vec<u32> {
    let is_keyword = |&at: &usize| {
        let before = text[..at].strip_suffix(b"__").unwrap_or(&text[..at]);
        let after = text[at + 3..].strip_prefix(b"__").unwrap_or(&text[at + 3..]);
        // The slash is that of `<asm/io.h>` in a line marker.
        !before.last().is_some_and(|&byte| is_name_byte(byte))
            && !after
                .first()
                .is_some_and(|&b| is_name_byte(b) || b == b'/' && before.ends_with(b"/"))
    };
    memmem::find_iter(text, b"asm").filter(is_keyword).map(|at| at as u32).collect()
}

struct Scanner<'a> {
    cursor: Cursor<'a>,
    /// Where `asm` may be.
    candidates: Vec<u32>,
    /// The first of them that was last seen to lie ahead.
    next_candidate: usize,
    outline: Outline,
    sites: Vec<AsmSite>,
    branches: Branches,
    scope: ScopeId,
    function: Option<FunctionDefinition>,
    has_c_linkage: bool,
    depth: u32,
}

impl Scanner<'_> {
    /// Reads statements or declarations up to a `}`. Returns where the last one starts.
    fn items(&mut self) -> u32 {
        let mut last = self.cursor.span.start;
        // The block's `{`, for as long as only declarations follow it.
        let mut open = self.cursor.previous_end.checked_sub(1);
        while !matches!(self.cursor.kind, Kind::CloseBrace | Kind::End) {
            let start = self.cursor.span.start;
            if !self.cursor.eat(Kind::Semicolon) {
                last = start;
                let sites = self.sites.len();
                let is_declaration = self.item();
                if let Some(AsmSite { statement: Ok(statement), .. }) = self.sites.get_mut(sites)
                    && statement.keyword.start == start
                {
                    statement.opens_block = open;
                }
                open = open.filter(|_| is_declaration);
            }
            if self.cursor.span.start == start {
                self.cursor.bump();
            }
        }
        last
    }

    /// Reads a statement or a declaration, and returns whether it is a declaration.
    fn item(&mut self) -> bool {
        let mut is_declaration = false;
        let (outer, branches) = (self.scope, self.branches.count());
        // Prefixes are read in a loop, so that a long `else if` chain needs no stack.
        while self.prefix() {}
        let first = (self.cursor.kind, self.cursor.span);
        match self.cursor.kind {
            Kind::Asm => self.asm(),
            Kind::OpenBrace => self.body(None, None),
            Kind::Namespace => self.namespace(),
            Kind::Qualifier if self.cursor.is_cxx && self.cursor.peek().kind == Kind::Namespace => {
                self.inline_namespace();
            }
            Kind::Using => self.using(),
            Kind::Extern if self.cursor.peek().kind == Kind::String => self.linkage(),
            Kind::Jump => self.expression(Terminator::Semicolon),
            _ if self.function.is_none() || self.at_declaration(DeclContext::Statement) => {
                self.declaration(DeclContext::Statement);
                is_declaration = true;
            }
            _ => self.expression(Terminator::Semicolon),
        }
        self.leave_statement(branches, first);
        self.scope = outer;
        is_declaration
    }

    /// Reads a label, a loop's header or the like, if one is next.
    fn prefix(&mut self) -> bool {
        match self.cursor.kind {
            Kind::Prefix => {
                if self.cursor.text() == b"else" {
                    self.enter_else();
                }
                self.cursor.bump();
            }
            Kind::Control => self.condition(),
            Kind::Template => self.template_parameters(),
            Kind::Case => {
                self.cursor.bump();
                self.note_case(Some(self.cursor.span.start));
                self.expression(Terminator::Colon);
                self.cursor.eat(Kind::Colon);
            }
            Kind::Name if self.may_have_labels() && self.cursor.peek().kind == Kind::Colon => {
                if self.cursor.text() == b"default" {
                    self.note_case(None);
                }
                self.cursor.bump();
                self.cursor.bump();
            }
            _ => return false,
        }
        true
    }

    fn may_have_labels(&self) -> bool {
        self.function.is_some() || self.cursor.is_cxx
    }

    /// `for (int i = 0; i < n; i++)`, `if (x)`: what it declares is seen by the statement after.
    fn condition(&mut self) {
        let keyword = self.cursor.bump();
        self.cursor.eat(Kind::Const);
        let open = self.cursor.span.start;
        if !self.cursor.eat(Kind::OpenParen) {
            return;
        }
        if self.at_declaration(DeclContext::Condition) {
            self.enter(ScopeKind::Block);
            self.declaration(DeclContext::Condition);
        }
        for _clause in 0..3 {
            self.expression(Terminator::Semicolon);
            if !self.cursor.eat(Kind::Semicolon) {
                break;
            }
        }
        self.cursor.eat(Kind::CloseParen);
        self.enter_branch(keyword, open);
    }

    /// Opens a scope, which the caller's caller closes by putting back `self.scope`.
    fn enter(&mut self, kind: ScopeKind) {
        let is_too_deep = self.outline.names.outwards(self.scope).nth(2 * MAX_DEPTH as usize);
        let parent = if is_too_deep.is_some() { ScopeId::LOST } else { self.scope };
        self.scope = self.outline.names.open(kind, parent);
    }

    /// Passes what opens here, if `end_of` finds its end before any asm.
    fn skip_without_asm(&mut self, end_of: impl FnOnce(&[u8], u32, u32) -> Option<u32>) -> bool {
        let (text, open) = (self.cursor.source(), self.cursor.span.start);
        let (passed, ahead) = self.candidates.split_at(self.next_candidate);
        if passed.last() >= Some(&open) || ahead.first().is_some_and(|&at| at < open) {
            self.next_candidate = self.candidates.partition_point(|&at| at < open);
        }
        let limit = self.candidates.get(self.next_candidate).copied();
        let end = end_of(text, open, limit.unwrap_or(text.len() as u32));
        end.map(|end| self.cursor.seek(end)).is_some()
    }

    /// A block, an initialiser list, or the body of `function`.
    fn body(&mut self, function: Option<FunctionDefinition>, parameters: Option<u32>) {
        if self.function.is_none() && self.skip_without_asm(end_of_braces) {
            return;
        }
        let (open, outer) = (self.cursor.span, (self.scope, self.function));
        self.function =
            function.or(self.function).or(Some(FunctionDefinition { head: open, entry: None }));
        self.enter(ScopeKind::Block);
        if function.is_some_and(|function| self.is_const_method(function.head)) {
            self.outline.names.set_const_context(self.scope, ConstContext::ConstMethod);
        }
        if let Some(parameters) = parameters {
            self.parameters(parameters);
        }
        let last_statement = self.braces(Self::items).unwrap_or(open.start);
        let compound =
            Compound { scope: self.scope, last_statement, end: self.cursor.previous_end };
        self.outline.blocks.insert(open.start, compound);
        self.outline.names.close(self.scope, compound.end);
        (self.scope, self.function) = outer;
    }

    /// Reads from `{` to `}` with `contents`, unless that is too deep.
    fn braces<T>(&mut self, contents: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.cursor.bump();
        let result = self.nested(contents);
        if result.is_none() {
            self.asm_alone();
        }
        self.cursor.eat(Kind::CloseBrace);
        result
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.depth += 1;
        let result = (self.depth <= MAX_DEPTH).then(|| read(self));
        self.depth -= 1;
        result
    }

    /// Reads up to a `}`, without recursion.
    fn asm_alone(&mut self) {
        let outer = std::mem::replace(&mut self.scope, ScopeId::LOST);
        let mut depth = 0u32;
        loop {
            match self.cursor.kind {
                Kind::Asm => self.note_asm(),
                Kind::OpenBrace => depth += 1,
                Kind::CloseBrace if depth > 0 => depth -= 1,
                Kind::CloseBrace | Kind::End => break,
                _ => {}
            }
            self.cursor.bump();
        }
        self.scope = outer;
    }

    fn declare(&mut self, entry: Entry) -> EntryId {
        let declaring_scope = self.outline.names.declaring_scope(self.scope);
        self.outline.names.declare(self.cursor.source(), declaring_scope, entry)
    }

    fn path(&mut self) -> Path {
        self.outline.names.path(&mut self.cursor, self.scope, true)
    }
}
