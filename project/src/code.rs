//! The names that findings go by: the linter's rules, and the command's own.

use asmlens_lint::{Rule, Severity};

/// What a problem is filed under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Code {
    /// A rule of the linter.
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
    /// Every code, in the order of the manual.
    pub fn all() -> impl Iterator<Item = Self> {
        Rule::ALL.iter().copied().map(Self::Rule).chain([Self::UnusedAllow])
    }

    /// Of its findings that are not in doubt.
    pub fn severity(self) -> Severity {
        match self {
            Self::Rule(rule) => rule.documentation().severity,
            Self::UnusedAllow => Severity::Note,
        }
    }

    /// The fault, in one line.
    pub fn summary(self) -> &'static str {
        match self {
            Self::Rule(rule) => rule.documentation().summary,
            Self::UnusedAllow => "An `asmlens: allow` comment silences nothing",
        }
    }

    /// Why it is one, and how to mend it.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Rule(rule) => rule.documentation().explanation,
            Self::UnusedAllow => "The fault is gone, or the comment is not beside its block.",
        }
    }

    /// Its entry in the manual, as Markdown.
    pub fn help(self) -> String {
        match self {
            Self::Rule(rule) => rule.documentation().to_string(),
            Self::UnusedAllow => {
                format!("{}.\n\n{}\n\n{UNUSED_ALLOW_EXAMPLES}", self.summary(), self.explanation())
            }
        }
    }

    /// Such as `missing-clobber`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rule(rule) => rule.name(),
            Self::UnusedAllow => "unused-allow",
        }
    }
}
