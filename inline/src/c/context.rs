//! What the code around a statement says about its operands.

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::Text;
use super::function::DeclAttributes;
use super::lexer::{Kind, Span, is_name_byte};
use super::outline::{Entry, EntryId, NameSpace, Outline, ScopeId};
use super::statement::Statement;
use super::types::{AddressBase, Evaluator, Expr, Position};

/// How much of a function is searched, so that a huge one takes linear time.
const MAX_DISTANCE: u32 = 32 << 10;

/// The code of one translation unit.
pub(super) struct Surroundings<'a> {
    text: &'a Text,
    outline: &'a Outline,
    /// The inputs of every asm statement, in order.
    asm_inputs: Vec<Span>,
    /// Whether the address of each variable may be known to other code than asm.
    escapes: FxHashMap<EntryId, bool>,
}

impl<'a> Surroundings<'a> {
    pub(super) fn new(text: &'a Text, outline: &'a Outline, mut asm_inputs: Vec<Span>) -> Self {
        asm_inputs.sort_by_key(|input| input.start);
        Self { text, outline, asm_inputs, escapes: FxHashMap::default() }
    }

    /// Where `word` occurs between two offsets.
    fn mentions(
        &self,
        start: u32,
        end: u32,
        word: &'a [u8],
    ) -> impl Iterator<Item = u32> + use<'a> {
        let text = Span { start, end: end.max(start) }.of(self.text.bytes());
        let is_name =
            |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(|&b| is_name_byte(b));
        memmem::find_iter(text, word)
            .filter(move |&at| !is_name(at.checked_sub(1)) && !is_name(Some(at + word.len())))
            .map(move |at| start + at as u32)
    }

    fn has_word(&self, start: u32, end: u32, word: &'a [u8]) -> bool {
        self.mentions(start, end.min(start.saturating_add(MAX_DISTANCE)), word).next().is_some()
    }

    /// Whether control may come back to `statement` without passing `start`, in a block that ends
    /// at `end`.
    fn may_repeat(&self, start: u32, statement: &Statement, end: u32) -> bool {
        let is_before =
            |word: &&'static str| self.has_word(start, statement.keyword.start, word.as_bytes());
        ["for", "while", "do"].iter().any(is_before)
            || self.has_word(statement.close.end, end, b"goto")
    }

    /// Whether anything may read the local variable `entry` after `statement`.
    pub(super) fn is_read_later(
        &self,
        entry: &Entry,
        statement: &Statement,
        is_output: bool,
    ) -> Option<bool> {
        let (name, end) = (entry.name.of(self.text.bytes()), self.outline.names.end(entry.scope)?);
        if self.has_word(statement.close.end, end, name) {
            return Some(true);
        }
        let (declared, start) = (entry.name.end, statement.keyword.start);
        let is_read_again = self.may_repeat(declared, statement, end)
            && (!is_output || self.has_word(declared, start, name));
        (end.saturating_sub(declared) <= MAX_DISTANCE && !is_read_again).then_some(false)
    }

    /// Whether `base` is a pointer as the caller gave it: a parameter that only asm ever changes or,
    /// if `or_part`, a member or element of one that the function has not named before `statement`.
    pub(super) fn is_parameter(
        &self,
        base: AddressBase,
        or_part: bool,
        statement: &Statement,
        scope: ScopeId,
    ) -> bool {
        let AddressBase::Pointer { expression, .. } = base else { return false };
        let (names, text) = (&self.outline.names, self.text.bytes());
        let path = expression.of(text);
        let mut words = path
            .split(|byte| b".->[] ".contains(byte))
            .filter(|word| word.first().is_some_and(|first| !first.is_ascii_digit()));
        let Some(root) = words.next() else { return false };
        let found = names.find(text, root, NameSpace::Ordinary, (scope, expression.start));
        found.map(|id| names.entry(id)).is_some_and(|entry| {
            let last = words.next_back().unwrap_or(root);
            let is_untouched = || {
                last.iter().all(|&byte| is_name_byte(byte))
                    && !self.has_word(entry.name.end, statement.keyword.start, last)
            };
            entry.flags.is_parameter
                && !entry.flags.is_assigned
                && (path == root || or_part && is_untouched())
        })
    }

    /// Whether the value of an operand, `found`, has a source that no other expression shares.
    pub(super) fn is_isolated(
        &mut self,
        evaluator: &mut Evaluator<'a>,
        found: &Expr,
        statement: &Statement,
        scope: ScopeId,
    ) -> bool {
        let is_local = found.lives_at.is_some_and(|it| matches!(it.root, AddressBase::Local(_)));
        evaluator.is_volatile_read(found)
            || found.points_to.and_then(|it| it.variable).is_some_and(|id| !self.escapes(id))
            || found.entry.filter(|_| is_local).is_some_and(|id| {
                self.holds_fresh_read(evaluator, self.outline.names.entry(id), statement, scope)
                    == Some(true)
            })
    }

    /// Whether a variable is visible to other units, or is named outside the inputs of asm.
    fn escapes(&mut self, id: EntryId) -> bool {
        let (names, text) = (&self.outline.names, self.text.bytes());
        let entry = names.entry(id);
        let block_end = names.end(entry.scope);
        let mut mentions = self.mentions(
            entry.name.end,
            block_end.unwrap_or(text.len() as u32),
            entry.name.of(text),
        );
        let is_input = |at| {
            let earlier = &self.asm_inputs[..self.asm_inputs.partition_point(|it| it.start <= at)];
            earlier.last().is_some_and(|input| at < input.end)
        };
        let is_private = entry.flags.is_static || block_end.is_some() && !entry.flags.is_extern;
        let escapes =
            || !is_private || names.declarations(id).count() > 1 || !mentions.all(is_input);
        *self.escapes.entry(id).or_insert_with(escapes)
    }

    /// Whether a local variable is sure to hold the result of a `volatile` read at `statement`, and
    /// nothing but one operand has seen that.
    fn holds_fresh_read(
        &self,
        evaluator: &mut Evaluator<'a>,
        entry: &Entry,
        statement: &Statement,
        scope: ScopeId,
    ) -> Option<bool> {
        /// How far back the assignment may be.
        const NEARBY: u32 = 512;
        let (text, start) = (self.text.bytes(), statement.keyword.start);
        let name = entry.name.of(text);
        let last = self
            .mentions(entry.name.start.max(start.saturating_sub(NEARBY)), start, name)
            .last()?;
        let mut cursor = self.text.cursor(last).peek();
        cursor.expect(Kind::Assign)?;
        let value = evaluator.full_expression(Position { offset: cursor.span.start, scope });
        let before = |at: u32| text[..at as usize].trim_ascii_end().last();
        Some(
            evaluator.is_volatile_read(&value)
                && (last == entry.name.start || matches!(before(last), Some(b';' | b'{' | b'}')))
                && !Span { start: last, end: start }
                    .of(text)
                    .iter()
                    .any(|byte| b"}:".contains(byte))
                && start - entry.name.start <= MAX_DISTANCE
                && self.mentions(entry.name.start, last, name).all(|at| before(at) != Some(&b'&'))
                && !self.may_repeat(last, statement, self.outline.names.end(entry.scope)?)
                && self.mentions(start, statement.close.end, name).count() == 1,
        )
    }

    /// The function that is called between the last assignment to a variable and `statement`.
    pub(super) fn call_since_assignment(
        &self,
        evaluator: &mut Evaluator<'a>,
        entry: &Entry,
        statement: &Statement,
        scope: ScopeId,
    ) -> Option<Span> {
        let text = self.text.bytes();
        (statement.close.end.checked_sub(entry.name.start)? <= MAX_DISTANCE).then_some(())?;
        let mut cursor = self.text.cursor(entry.name.start);
        let (mut is_assigned, mut call) = (false, None);
        // The call that had been seen when each open block began.
        let (mut outer_calls, mut previous) = (Vec::new(), Kind::End);
        while cursor.span.start < statement.close.start {
            let (kind, token) = (cursor.kind, cursor.bump());
            let is_before = token.start < statement.keyword.start;
            match (kind, token.of(text)) {
                (Kind::Name, word) if word == entry.name.of(text) && is_before => {
                    if token == entry.name && cursor.eat(Kind::Asm) {
                        cursor.skip_tree()?;
                    }
                    // Other asm may have it as an output, and so assign it too.
                    is_assigned |= matches!(cursor.kind, Kind::Assign | Kind::OpenBrace);
                    call = None;
                    cursor.skip_item();
                }
                (Kind::OpenBrace, _) => outer_calls.push(call),
                (Kind::CloseBrace, _) if cursor.text() == b"else" => call = outer_calls.pop()?,
                (Kind::CloseBrace, _) => _ = outer_calls.pop(),
                (_, b"return" | b"goto" | b"break" | b"continue" | b"throw") => {
                    while cursor.skip_tree().is_some() {}
                    if !matches!(previous, Kind::CloseParen | Kind::Prefix) {
                        call = outer_calls.last().copied().flatten();
                    }
                }
                (Kind::Typeof | Kind::Attribute, _) | (_, b"sizeof" | b"__builtin_constant_p") => {
                    cursor.skip_tree();
                }
                (Kind::Name, _) if cursor.kind == Kind::OpenParen && is_assigned => {
                    let is_member = matches!(previous, Kind::Dot | Kind::Arrow);
                    let is_declared = previous.is_specifier() || previous == Kind::Name;
                    if is_member && !self.text.is_cxx
                        || !is_member && !is_declared && self.is_real_call(evaluator, token, scope)
                    {
                        call = call.or(Some(token));
                    }
                }
                _ => {}
            }
            previous = kind;
        }
        call
    }

    /// Whether calling `name` is sure to be a call that returns, at least without optimisation.
    fn is_real_call(&self, evaluator: &mut Evaluator<'a>, name: Span, scope: ScopeId) -> bool {
        let (names, text) = (&self.outline.names, self.text.bytes());
        let Some(id) = names.find(text, name.of(text), NameSpace::Ordinary, (scope, name.start))
        else {
            return false;
        };
        let attributes = DeclAttributes::of_entry(self.text, names, id);
        let is_constexpr = self.text.is_cxx && names.entry(id).flags.is_const;
        evaluator.is_callable(id)
            && !(attributes.is_always_inlined || attributes.summary.never_returns || is_constexpr)
    }
}
