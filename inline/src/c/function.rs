//! The attributes of a function or variable that matter to asm.

use memchr::memmem;

use super::Text;
use super::lexer::{Cursor, Kind, Span};
use super::outline::{EntryId, EntryKind, FunctionDefinition, Outline, SymbolTable};
use super::statement::Strings;
use super::types::{attribute_name, convention};
use crate::block::Function;

/// What all the declarations of a name say together.
#[derive(Default)]
pub(super) struct DeclAttributes {
    pub(super) summary: Function,
    pub(super) is_naked: bool,
    pub(super) is_used: bool,
    pub(super) is_always_inlined: bool,
    convention: Option<&'static str>,
    /// Whether it is a `constructor` or a `destructor`.
    pub(super) is_constructor: bool,
}

impl DeclAttributes {
    pub(super) fn of_function(
        text: &Text,
        outline: &Outline,
        function: FunctionDefinition,
    ) -> Self {
        const FENCES: [&str; 3] =
            ["atomic_signal_fence", "atomic_thread_fence", "__sync_synchronize"];
        let mut attributes = Self::default();
        match function.entry {
            Some(id) => {
                attributes = Self::of_entry(text, &outline.names, id);
                attributes.summary.never_inlined |=
                    outline.names.entry(id).name.of(text.bytes()) == b"main";
            }
            None => attributes.read(text.cursor(function.head.start)),
        }
        let start = text.cursor(function.head.end).span.start;
        let body =
            outline.blocks.get(&start).map(|it| Span { start, end: it.end }.of(text.bytes()));
        let has =
            |word: &&str| body.is_some_and(|body| memmem::find(body, word.as_bytes()).is_some());
        attributes.summary.has_fence = FENCES.iter().any(has);
        attributes
    }

    pub(super) fn of_entry(text: &Text, names: &SymbolTable, id: EntryId) -> Self {
        let mut attributes = Self::default();
        // In C++, the others may be overloads.
        let count =
            if text.is_cxx && !names.entry(id).flags.has_c_linkage { 1 } else { usize::MAX };
        for id in names.redeclarations(id).take(count) {
            if let EntryKind::Declared { specifiers, declarator } = names.entry(id).kind {
                attributes.read(text.cursor(specifiers));
                declarator.into_iter().for_each(|offset| attributes.read(text.cursor(offset)));
            }
        }
        attributes.summary.features.sort();
        attributes.summary.features.dedup();
        attributes
    }

    /// The calling convention of a function. The asm in a naked one may follow any.
    pub(super) fn convention(&self) -> Option<String> {
        (!self.is_naked).then(|| self.convention.unwrap_or("C").into())
    }

    /// Reads specifiers and one declarator.
    fn read(&mut self, mut cursor: Cursor<'_>) {
        let mut has_parameters = false;
        loop {
            let is_attribute = cursor.eat(Kind::Attribute) || cursor.at_standard_attribute();
            match cursor.kind {
                Kind::Assign | Kind::Comma => return,
                Kind::OpenBrace if has_parameters => return,
                kind => has_parameters |= kind == Kind::OpenParen && !is_attribute,
            }
            self.summary.never_returns |= cursor.text() == b"_Noreturn";
            self.summary.is_inline |=
                matches!(cursor.text(), b"inline" | b"__inline" | b"__inline__");
            let mut inside = cursor.clone();
            let Some(tree) = cursor.skip_tree() else { return };
            while is_attribute && inside.span.start < tree.end {
                self.attribute(&mut inside);
            }
        }
    }

    fn attribute(&mut self, cursor: &mut Cursor<'_>) {
        let text = cursor.source();
        match attribute_name(cursor.bump().of(text)) {
            b"naked" => self.is_naked = true,
            b"used" => self.is_used = true,
            b"constructor" | b"destructor" => self.is_constructor = true,
            b"noreturn" => self.summary.never_returns = true,
            b"noinline" | b"noipa" => self.summary.never_inlined = true,
            b"always_inline" => self.is_always_inlined = true,
            name if let Some(convention) = convention(name) => {
                self.convention = Some(convention);
                if name.ends_with(b"_abi") {
                    self.summary.abi = Some(convention.into());
                }
            }
            b"target" => {
                while cursor.eat(Kind::OpenParen) || cursor.eat(Kind::Comma) {
                    let list = Strings::parse(cursor).map(|list| list.value(text));
                    let features = list.iter().flat_map(|list| list.split(','));
                    self.summary.features.extend(features.map(|feature| feature.trim().into()));
                }
            }
            _ => {}
        }
    }
}
