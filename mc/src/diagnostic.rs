//! Errors and warnings about the input.

use std::fmt;

use crate::Span;

/// Whether a diagnostic spoils the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Severity {
    /// A statement was lost, so any result is incomplete.
    Error,
    /// The statement was read, but looks wrong.
    Warning,
}

/// What kind of fault a diagnostic reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Cause {
    /// A malformed statement, or one with a value that the assembler refuses.
    Invalid,
    /// A directive that neither the object format nor the CPU has.
    UnknownDirective,
    /// A symbol or macro is defined twice.
    Redefinition,
    /// A numeric label such as `1f` is used, and never defined.
    UndefinedLabel,
    /// A value is needed now, and depends on how the assembler lays out the code.
    UnknownDistance,
    /// `.include` or `.incbin` names a file that the loader cannot give.
    MissingFile,
    /// A macro, repeat, conditional or frame is never closed.
    Unterminated,
    /// The input asked for it, with `.error`, `.warning` or `.print`.
    Requested,
    /// The input is for another CPU, object format or assembler, or is not text.
    Foreign,
    /// The input has lines for the C preprocessor, which has not run.
    Unpreprocessed,
    /// One of the parser's limits was reached.
    Limit,
}

/// A message about a place in the input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Diagnostic {
    /// Error or warning.
    pub severity: Severity,
    /// The kind of fault.
    pub cause: Cause,
    /// What is wrong. It may quote any of the input, control characters too.
    pub message: String,
    /// Where.
    pub span: Span,
    /// A second place that explains the first, such as the earlier definition.
    pub related: Option<(Span, String)>,
    /// What to do about it.
    pub help: Option<String>,
    /// Whether it is a limit that assemblers do not have, so that the input may be valid.
    #[doc(hidden)]
    #[cfg_attr(feature = "serde", serde(skip))]
    pub is_own_limit: bool,
}

impl Diagnostic {
    /// An error. It is boxed to keep `Result`s small.
    #[cold]
    pub fn error(cause: Cause, span: Span, message: impl Into<String>) -> Box<Self> {
        let message = message.into();
        Box::new(Self {
            severity: Severity::Error,
            cause,
            message,
            span,
            related: None,
            help: None,
            is_own_limit: false,
        })
    }

    /// A warning.
    #[cold]
    pub fn warning(cause: Cause, span: Span, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { severity: Severity::Warning, ..*Self::error(cause, span, message) })
    }

    /// Adds the second place.
    #[must_use]
    pub fn with_related(mut self: Box<Self>, span: Span, label: impl Into<String>) -> Box<Self> {
        self.related = (span != Span::NONE).then(|| (span, label.into()));
        self
    }

    /// Adds advice.
    #[must_use]
    pub fn with_help(mut self: Box<Self>, help: impl Into<String>) -> Box<Self> {
        self.help = Some(help.into());
        self
    }

    /// Whether this is an error.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}
