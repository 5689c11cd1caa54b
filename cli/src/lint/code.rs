//! The names that findings go by: the linter's rules, and the command's own.

use asmlens_lint::{Rule, Severity};

/// What a problem is filed under.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Code {
    Rule(Rule),
    /// An `asmlens: allow(..)` comment that silences nothing.
    UnusedAllow,
}

const UNUSED_ALLOW_EXAMPLES: &str = r#"Faulty:

```c
void clear(void) {
    /* asmlens: allow(missing-clobber) */
    __asm__ volatile("xorl %%ebx, %%ebx" : : : "rbx");
}
```

Repaired:

```c
void clear(void) {
    __asm__ volatile("xorl %%ebx, %%ebx" : : : "rbx");
}
```
"#;

impl Code {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Rule::ALL.iter().copied().map(Self::Rule).chain([Self::UnusedAllow])
    }

    /// Of its findings that are not in doubt.
    pub(crate) fn severity(self) -> Severity {
        match self {
            Self::Rule(rule) => rule.documentation().severity,
            Self::UnusedAllow => Severity::Note,
        }
    }

    pub(crate) fn summary(self) -> &'static str {
        match self {
            Self::Rule(rule) => rule.documentation().summary,
            Self::UnusedAllow => "An `asmlens: allow` comment silences nothing",
        }
    }

    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Self::Rule(rule) => rule.documentation().explanation,
            Self::UnusedAllow => "The fault is gone, or the comment is not beside its block.",
        }
    }

    /// Its entry in the manual, as Markdown.
    pub(crate) fn help(self) -> String {
        match self {
            Self::Rule(rule) => rule.documentation().to_string(),
            Self::UnusedAllow => {
                format!("{}.\n\n{}\n\n{UNUSED_ALLOW_EXAMPLES}", self.summary(), self.explanation())
            }
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Rule(rule) => rule.name(),
            Self::UnusedAllow => "unused-allow",
        }
    }
}
