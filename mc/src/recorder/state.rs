//! The state machine of one symbol.

/// What the assembly has said about a symbol so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum SymbolState {
    /// Nothing.
    #[default]
    NeverSeen,
    /// It is used, and not defined.
    Used,
    /// It is declared global, and not defined.
    Global,
    /// It is defined, and local.
    Defined,
    /// It is defined, and global.
    DefinedGlobal,
    /// It is declared weak, and not defined.
    UndefinedWeak,
    /// It is defined, and weak.
    DefinedWeak,
}

use SymbolState::{Defined, DefinedGlobal, DefinedWeak, Global, NeverSeen, UndefinedWeak, Used};

impl SymbolState {
    /// Whether the assembly defines the symbol.
    pub fn is_defined(self) -> bool {
        matches!(self, Defined | DefinedGlobal | DefinedWeak)
    }

    /// Whether the symbol is weak.
    pub fn is_weak(self) -> bool {
        matches!(self, UndefinedWeak | DefinedWeak)
    }

    /// Whether the linker matches the symbol with those of other objects.
    pub fn is_external(self) -> bool {
        !matches!(self, NeverSeen | Defined)
    }

    pub(super) fn after_definition(self) -> Self {
        match self {
            NeverSeen | Used | Defined => Defined,
            Global | DefinedGlobal => DefinedGlobal,
            UndefinedWeak | DefinedWeak => DefinedWeak,
        }
    }

    pub(super) fn after_global(self) -> Self {
        match self {
            NeverSeen | Used | Global => Global,
            Defined | DefinedGlobal => DefinedGlobal,
            UndefinedWeak | DefinedWeak => self,
        }
    }

    pub(super) fn after_weak(self) -> Self {
        if self.is_defined() { DefinedWeak } else { UndefinedWeak }
    }

    pub(super) fn after_use(self) -> Self {
        if self == NeverSeen { Used } else { self }
    }

    /// `.local` undoes `.globl`, but not `.weak`.
    pub(super) fn after_local(self) -> Self {
        match self {
            Global => Used,
            DefinedGlobal => Defined,
            _ => self,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Attribute, Context, ObjectFormat, Recorder, Span, Streamer};

    #[derive(Clone, Copy, Debug)]
    enum Step {
        Define,
        Globl,
        Weak,
        Use,
    }
    use Step::{Define, Globl, Use, Weak};

    fn after(steps: &[Step]) -> SymbolState {
        let mut context = Context::new(ObjectFormat::Elf);
        let (mut recorder, span) = (Recorder::default(), Span::NONE);
        let symbol = context.intern(b"s", span);
        for step in steps {
            match step {
                Define => recorder.label(&context, symbol, span),
                Globl => recorder.attribute(&context, symbol, Attribute::Global, span),
                Weak => recorder.attribute(&context, symbol, Attribute::Weak, span),
                Use => recorder.reference(&context, symbol, span),
            }
        }
        recorder.state(symbol)
    }

    #[test]
    fn every_cell_of_the_state_table() {
        let rows: [(&[Step], SymbolState, [SymbolState; 4]); 7] = [
            (&[], NeverSeen, [Defined, Global, UndefinedWeak, Used]),
            (&[Use], Used, [Defined, Global, UndefinedWeak, Used]),
            (&[Globl], Global, [DefinedGlobal, Global, UndefinedWeak, Global]),
            (&[Define], Defined, [Defined, DefinedGlobal, DefinedWeak, Defined]),
            (
                &[Define, Globl],
                DefinedGlobal,
                [DefinedGlobal, DefinedGlobal, DefinedWeak, DefinedGlobal],
            ),
            (&[Weak], UndefinedWeak, [DefinedWeak, UndefinedWeak, UndefinedWeak, UndefinedWeak]),
            (&[Weak, Define], DefinedWeak, [DefinedWeak; 4]),
        ];
        for (path, state, cells) in rows {
            assert_eq!(after(path), state);
            for (step, expected) in [Define, Globl, Weak, Use].into_iter().zip(cells) {
                assert_eq!(after(&[path, &[step]].concat()), expected, "{state:?} after {step:?}");
            }
        }
    }
}
