//! The parameters and the result of a declared function.

use super::{Evaluator, Position, Ty};
use crate::block::{Signature, Type};
use crate::c::lexer::Kind;
use crate::c::outline::{EntryId, EntryKind, NameSpace};

impl Evaluator<'_> {
    /// What the declaration `id` says of a function, if it declares one and can be read.
    pub(in crate::c) fn prototype(&mut self, id: EntryId) -> Option<Signature> {
        let ty = self.declaration(id).ty;
        let Ty::Function(result, convention) = ty.plain() else { return None };
        let (parameters, is_variadic) = self.parameters_of(id)?;
        let result = match result.plain() {
            // The type of a C++ function does not tell whether it returns a reference.
            _ if self.returns_reference(id) => Some(self.summary(&Ty::Void.pointer())),
            Ty::Void => None,
            result => Some(self.passed(result)),
        };
        let convention = (*convention != "C").then(|| (*convention).into());
        Some(Signature { convention, parameters, is_variadic, result, ..Signature::default() })
    }

    fn returns_reference(&self, id: EntryId) -> bool {
        let name = self.outline.names.entry(id).name;
        self.text[..name.start as usize].trim_ascii_end().ends_with(b"&")
    }

    /// The list after the name, or else that of the typedef or `typeof` that gives the type.
    fn parameters_of(&mut self, id: EntryId) -> Option<(Vec<Type>, bool)> {
        let names = &self.outline.names;
        let entry = names.entry(id);
        let EntryKind::Declared { specifiers, .. } = entry.kind else { return None };
        self.read_at(Position { offset: entry.name.end, scope: entry.scope }, |this| {
            while this.cursor.eat(Kind::CloseParen) {}
            if this.cursor.eat(Kind::OpenParen) {
                return this.parameter_list();
            }
            this.cursor.seek(specifiers);
            while this.cursor.kind != Kind::Name {
                if this.cursor.eat(Kind::Typeof) {
                    this.cursor.expect(Kind::OpenParen)?;
                } else {
                    this.cursor.skip_tree()?;
                }
            }
            let path = names.path(&mut this.cursor, entry.scope, true);
            let source = this.resolve(&path, NameSpace::Ordinary).filter(|&it| it != id)?;
            this.parameters_of(source)
        })
    }

    /// `int a, char *, ...)`. Also says whether the list is open-ended.
    fn parameter_list(&mut self) -> Option<(Vec<Type>, bool)> {
        let mut parameters = Vec::new();
        if self.cursor.kind == Kind::CloseParen {
            return Some((parameters, !self.cursor.is_cxx));
        }
        while !self.cursor.eat(Kind::Ellipsis) {
            let specifiers = self.specifiers()?;
            let declarator = self.declarator(&specifiers)?;
            match declarator.ty.decayed() {
                _ if declarator.is_reference => parameters.push(self.summary(&Ty::Void.pointer())),
                Ty::Void => {}
                ty => parameters.push(self.passed(&ty)),
            }
            if self.cursor.kind == Kind::Assign {
                self.cursor.skip_item();
            }
            if self.cursor.eat(Kind::CloseParen) {
                return Some((parameters, false));
            }
            self.cursor.expect(Kind::Comma)?;
        }
        Some((parameters, true))
    }

    /// A C++ class goes by address if it is not trivial to copy, which is not worked out.
    fn passed(&mut self, ty: &Ty) -> Type {
        match ty {
            Ty::Record(_) if self.cursor.is_cxx => Type::default(),
            _ => self.summary(ty),
        }
    }
}
