//! The seam between a parser and whatever consumes assembly.

use crate::{
    Attribute, Cfi, Common, Context, Data, Expr, FileEntry, Instruction, LineEntry, Mode,
    SectionChange, SectionId, Span, Symbol, Version,
};

/// The default body of a method: a call of the `other` one, if there is one.
macro_rules! pass_on {
    ($streamer:ident, $context:ident, $arguments:tt) => {};
    ($streamer:ident, $context:ident, ($($argument:ident),*), $other:ident) => {
        $streamer.$other($context, $($argument),*)
    };
}

/// Declares the trait, and forwards each of its methods through `&mut S` and `(A, B)`.
macro_rules! streamer {
    ($($(#[$doc:meta])* fn $event:ident($($name:ident: $type:ty),*) $(=> $other:ident)?;)*) => {
        /// Receives what a parser reads, in order, after macros, repeats and conditionals.
        ///
        /// Every method has a harmless default: override those that you need. `()` ignores
        /// everything, and a pair of streamers passes each event to both.
        ///
        /// In an event about one symbol, `span` is the symbol's name; otherwise it is the item or
        /// the statement.
        #[allow(unused_variables)]
        pub trait Streamer {
            $($(#[$doc])* fn $event(&mut self, context: &Context, $($name: $type),*) {
                pass_on!(self, context, ($($name),*) $(, $other)?);
            })*
        }

        impl<S: Streamer + ?Sized> Streamer for &mut S {
            $(fn $event(&mut self, context: &Context, $($name: $type),*) {
                (**self).$event(context, $($name),*);
            })*
        }

        impl<A: Streamer, B: Streamer> Streamer for (A, B) {
            $(fn $event(&mut self, context: &Context, $($name: $type),*) {
                self.0.$event(context, $($name),*);
                self.1.$event(context, $($name),*);
            })*
        }
    };
}

streamer! {
    /// `symbol:`
    fn label(symbol: Symbol, span: Span);

    /// `symbol = value`, `.set` and their like.
    fn assignment(symbol: Symbol, value: &Expr, span: Span);

    /// A use of a symbol, in any expression or directive. It comes before the event that holds it.
    fn reference(symbol: Symbol, span: Span);

    /// A use that needs no relocation, because the assembler works out the value by itself: a
    /// constant that was folded, or a name in a condition, a count or `.size`.
    ///
    /// By default it goes to [`Streamer::reference`]. Override it to tell the two apart.
    fn resolved_reference(symbol: Symbol, span: Span) => reference;

    /// A symbol's name that neither defines nor uses it, nor gives it an attribute: `.extern name`,
    /// a section's group, or `.ifdef` of a name that is not defined.
    fn mention(name: &[u8], span: Span);

    /// `.globl`, `.weak`, `.hidden`, `.type` and their like.
    fn attribute(symbol: Symbol, attribute: Attribute, span: Span);

    /// `.size symbol, size`
    fn symbol_size(symbol: Symbol, size: &Expr, span: Span);

    /// `.comm`, `.lcomm`, `.zerofill` or `.tbss`.
    fn common(symbol: Symbol, storage: Common, span: Span);

    /// `.weakref alias, target`. The span is the target's.
    fn weak_reference(alias: Symbol, target: Symbol, span: Span);

    /// `.symver symbol, name@VERSION`
    fn version(symbol: Symbol, version: &Version, span: Span);

    /// The current section or subsection has been set, perhaps to the same one.
    fn section(section: SectionId, change: SectionChange, span: Span);

    /// An instruction.
    fn instruction(instruction: &Instruction);

    /// One item of data or padding.
    fn data(data: &Data<'_>, span: Span);

    /// `.reloc place, kind, value`
    fn relocation(place: &Expr, kind: &str, value: Option<&Expr>, span: Span);

    /// A `.cfi_*` directive.
    fn cfi(cfi: &Cfi, span: Span);

    /// `.file`
    fn file(entry: &FileEntry, span: Span);

    /// `.loc`
    fn line(entry: &LineEntry, span: Span);

    /// The syntax or instruction set has been set, perhaps to the same one.
    fn mode(mode: Mode, span: Span);

    /// A macro has been defined. The span is its name.
    fn macro_defined(name: &str, span: Span);

    /// A macro is about to be expanded. The span is the whole call.
    fn macro_called(name: &str, span: Span);

    /// `.purgem name`
    fn macro_removed(name: &str, span: Span);

    /// `.include "path"`, before the file is sought.
    fn include(path: &[u8], span: Span);

    /// `.end`: the rest of the input is ignored.
    fn end(span: Span);

    /// The text of a label, directive or instruction, after the events that it gave.
    ///
    /// This is how to see directives that have no event of their own. Macros, repeats,
    /// conditionals and includes never appear.
    fn statement(text: &[u8], span: Span);
}

impl Streamer for () {}
