//! Names that `.req` gives to registers.

use asmlens_asmparser::{Cursor, Result};
use asmlens_mc::{Flavor, Name, Span, Word};
use rustc_hash::FxHashMap;

/// The aliases in force. As in GNU as, each is known as written, in lower case and in upper case.
#[derive(Debug)]
pub(crate) struct Aliases<T>(FxHashMap<Box<[u8]>, Meaning<T>>);

#[derive(Clone, Copy, Debug)]
enum Meaning<T> {
    Register(T),
    /// What an operand holds as a keyword: a coprocessor or its register, or a tile of the matrix.
    Keyword(Word),
}

impl<T: Copy + PartialEq> Aliases<T> {
    /// Starts with these aliases.
    pub(crate) fn new<'a>(initial: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let mut aliases = Self(FxHashMap::default());
        initial
            .into_iter()
            .for_each(|(name, value)| aliases.insert(name.as_bytes(), Meaning::Register(value)));
        aliases
    }

    #[inline]
    pub(crate) fn get(&self, name: &[u8], cursor: &Cursor<'_>) -> Option<T> {
        match self.find(name, cursor)? {
            Meaning::Register(register) => Some(register),
            Meaning::Keyword(_) => None,
        }
    }

    /// The keyword that the current token is an alias of, with the suffix that the token has.
    pub(crate) fn keyword(&self, cursor: &Cursor<'_>) -> Option<Word> {
        let text = cursor.text();
        let dot = text.iter().rposition(|&byte| byte == b'.').filter(|&dot| dot > 0);
        let (name, suffix) = text.split_at(dot.unwrap_or(text.len()));
        match self.find(name, cursor)? {
            Meaning::Keyword(word) => Word::new([word.as_bytes(), suffix].concat()),
            Meaning::Register(_) => None,
        }
    }

    /// Makes `name` an alias of the keyword at the cursor, if that `is_register` in all but name.
    ///
    /// Of anything else, GNU as makes no alias and LLVM an error.
    pub(crate) fn define_keyword(
        &mut self,
        name: &[u8],
        is_register: fn(&[u8]) -> bool,
        cursor: &mut Cursor<'_>,
    ) -> Result<()> {
        let own = Word::new(cursor.text()).filter(|it| is_register(it.as_bytes()));
        let Some(word) = own.or_else(|| self.keyword(cursor)) else {
            return not_a_register(cursor);
        };
        cursor.advance();
        self.insert(name, Meaning::Keyword(word));
        Ok(())
    }

    #[inline]
    fn find(&self, name: &[u8], cursor: &Cursor<'_>) -> Option<Meaning<T>> {
        let any_case = || {
            let folds = cursor.context().flavor() == Flavor::Llvm && !self.0.is_empty();
            folds.then(|| self.0.get(&*name.to_ascii_lowercase()))?
        };
        self.0.get(name).or_else(any_case).copied()
    }

    /// Adds an alias, unless the name already has a `meaning`, which then stays.
    pub(crate) fn define(
        &mut self,
        (name, span): (&[u8], Span),
        meaning: Option<T>,
        value: T,
        cursor: &mut Cursor<'_>,
    ) {
        match meaning {
            None => self.insert(name, Meaning::Register(value)),
            Some(meaning) if meaning == value => {}
            Some(_) => {
                let name = Name(name);
                cursor
                    .warn(span, format!("`{name}` already names a register, and goes on doing so"));
            }
        }
    }

    fn insert(&mut self, name: &[u8], value: Meaning<T>) {
        for spelling in spellings(name) {
            self.0.entry(spelling.into()).or_insert(value);
        }
    }

    /// `.unreq name`
    pub(crate) fn remove(
        &mut self,
        cursor: &mut Cursor<'_>,
        is_register: impl Fn(&[u8]) -> bool,
    ) -> Result<()> {
        let span = cursor.span();
        let name = cursor.identifier()?;
        let known = spellings(name).iter().filter_map(|it| self.0.remove(&**it)).count() > 0;
        if known || is_register(name) || cursor.context().flavor() == Flavor::Llvm {
            return Ok(());
        }
        Err(cursor.error(span, format!("`{}` is not a register alias", Name(name))))
    }
}

fn spellings(name: &[u8]) -> [Vec<u8>; 3] {
    [name.to_vec(), name.to_ascii_lowercase(), name.to_ascii_uppercase()]
}

/// Answers an alias for something that is no register: GNU as passes over it, and LLVM refuses.
fn not_a_register(cursor: &mut Cursor<'_>) -> Result<()> {
    if cursor.context().flavor() == Flavor::Llvm || cursor.at_end() {
        return Err(cursor.expected("a register"));
    }
    let message = format!("`{}` is not a register, so no alias is made", Name(cursor.text()));
    cursor.warn(cursor.span(), message);
    cursor.skip_to_end();
    Ok(())
}
