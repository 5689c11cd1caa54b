//! The rules, one file each: its documentation, its violations and its check.

mod asm_only_symbol;
mod branch_protection;
mod cfi_mismatch;
mod direction_flag;
pub(crate) mod executable_stack;
mod falls_through;
mod flags_clobbered;
mod function;
mod input_modified;
mod invalid_asm;
mod invalid_memory_access;
mod jump_out;
mod missing_clobber;
mod missing_early_clobber;
mod missing_function_type;
mod missing_memory_clobber;
mod missing_unwind_info;
mod missing_volatile;
mod named_label;
mod red_zone;
mod reserved_register;
pub(crate) mod section_not_restored;
mod stack_alignment;
pub(crate) mod syntax_not_restored;
mod text_relocation;
mod unbalanced_stack;
mod unchecked_asm;
mod undeclared_input;
mod undefined_label;
pub(crate) mod unportable_asm;
mod unused_allow;
mod unwritten_output;
mod vector_state;

use std::fmt;

use crate::Severity;
use crate::analysis::Analysis;
use crate::draft::{Draft, Reporter};
use crate::function::Text;

/// When a rule runs on a block. Each stage needs those before it to have gone through.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// On what the assembler refuses.
    Refusals,
    /// On directives and symbols, in file-scope asm too.
    Directives,
    /// On what the instructions do, among the compiler's own code.
    Inline,
}

type Check = fn(&Analysis<'_>, &mut Reporter<'_>);
type FunctionCheck = fn(&Text<'_>, &mut crate::function::Reporter<'_>);

/// Declares [`Rule`] from rows of variant and module, then the stage at which it checks blocks, if
/// it does, and after `=>` its check of whole functions.
macro_rules! rules {
    ($($variant:ident: $module:ident $(, $stage:ident)? $(=> $functions:path)?;)*) => {
        /// A kind of fault. [`Rule::name`] is the name of its variant in kebab case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = concat!("The rule in `", stringify!($module), "`: see [`Rule::documentation`].")] $variant,)*
        }

        impl Rule {
            /// Every rule, in the order of the manual.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// What it finds, and why that matters.
            pub fn documentation(self) -> &'static Documentation {
                match self {
                    $(Self::$variant => &$module::DOCUMENTATION,)*
                }
            }
        }

        const CHECKS: &[(Rule, Stage, Check)] = &[$($((Rule::$variant, Stage::$stage, $module::check),)?)*];
        const FUNCTION_CHECKS: &[(Rule, FunctionCheck)] = &[$($((Rule::$variant, $functions),)?)*];
    };
}

rules! {
    MissingClobber: missing_clobber, Inline => function::missing_clobber::check;
    InputModified: input_modified, Inline;
    MissingEarlyClobber: missing_early_clobber, Inline;
    MissingMemoryClobber: missing_memory_clobber, Inline;
    FlagsClobbered: flags_clobbered, Inline;
    DirectionFlag: direction_flag, Inline => function::direction_flag::check;
    UndeclaredInput: undeclared_input, Inline => function::undeclared_input::check;
    UnwrittenOutput: unwritten_output, Inline => function::unwritten_output::check;
    RedZone: red_zone, Inline => function::red_zone::check;
    UnbalancedStack: unbalanced_stack, Inline => function::unbalanced_stack::check;
    MissingVolatile: missing_volatile, Inline;
    NamedLabel: named_label, Directives;
    UndefinedLabel: undefined_label, Refusals;
    JumpOut: jump_out, Inline;
    FallsThrough: falls_through, Inline => function::falls_through::check;
    SectionNotRestored: section_not_restored, Directives;
    SyntaxNotRestored: syntax_not_restored, Directives;
    AsmOnlySymbol: asm_only_symbol, Directives;
    InvalidAsm: invalid_asm, Refusals;
    UnportableAsm: unportable_asm, Refusals;
    StackAlignment: stack_alignment, Inline => stack_alignment::check_functions;
    ReservedRegister: reserved_register => reserved_register::check_functions;
    MissingFunctionType: missing_function_type => missing_function_type::check_functions;
    MissingUnwindInfo: missing_unwind_info => missing_unwind_info::check_functions;
    BranchProtection: branch_protection => branch_protection::check_functions;
    TextRelocation: text_relocation => text_relocation::check_functions;
    VectorState: vector_state => vector_state::check_functions;
    CfiMismatch: cfi_mismatch => cfi_mismatch::check_functions;
    ExecutableStack: executable_stack;
    InvalidMemoryAccess: invalid_memory_access, Inline;
    UncheckedAsm: unchecked_asm;
    UnusedAllow: unused_allow;
}

/// Runs the rules of one stage.
pub(crate) fn check(stage: Stage, block: &Analysis<'_>, drafts: &mut Vec<(Rule, Draft)>) {
    for &(rule, _, check) in CHECKS.iter().filter(|row| row.1 == stage) {
        check(block, &mut Reporter { block, rule, drafts });
    }
}

/// Runs the rules for whole functions.
pub(crate) fn check_functions(text: &Text<'_>, drafts: &mut Vec<(Rule, Draft)>) {
    for &(rule, check) in FUNCTION_CHECKS {
        check(text, &mut crate::function::Reporter { text, rule, drafts });
    }
}

impl Rule {
    /// Its name, such as `missing-clobber`.
    pub fn name(self) -> &'static str {
        self.documentation().name
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The manual's entry for a rule. It displays as Markdown, without a heading.
#[derive(Debug)]
#[non_exhaustive]
pub struct Documentation {
    /// The rule's name.
    pub name: &'static str,
    /// The highest severity that it reports.
    pub severity: Severity,
    /// The fault, in one line without a full stop.
    pub summary: &'static str,
    /// Why it is one, and how to mend it.
    pub explanation: &'static str,
    /// The language of the examples, which are for x86-64 Linux: `c`, `rust` or `asm`.
    pub language: &'static str,
    /// A file with the fault.
    pub bad: &'static str,
    /// The same file, repaired.
    pub good: &'static str,
}

impl fmt::Display for Documentation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { summary, explanation, language, bad, good, .. } = self;
        writeln!(f, "{summary}.\n\n{explanation}\n")?;
        writeln!(f, "Faulty:\n\n```{language}\n{bad}\n```\n")?;
        writeln!(f, "Repaired:\n\n```{language}\n{good}\n```")
    }
}
