//! Version scripts and lists of symbols: what the output exports.

use asmlens_driver::response;

use super::command::{Command, ExportList, Linker, Output};
use super::script::{Token, tokens};
use super::{Host, Warning};

/// Decides which symbols of default visibility the output exports.
#[derive(Debug, Default)]
pub(super) struct Exports {
    /// Whether a symbol that no rule mentions is exported.
    by_default: bool,
    rules: Vec<Rule>,
    /// Patterns that a program exports even so.
    listed: Vec<Vec<u8>>,
}

#[derive(Debug)]
struct Rule {
    pattern: Vec<u8>,
    exact: bool,
    global: bool,
}

impl Exports {
    pub(super) fn of(command: &Command, host: &dyn Host, warnings: &mut Vec<Warning>) -> Self {
        let options = &command.options;
        let by_default = options.output == Output::Shared || options.export_all;
        let mut exports = Self { by_default, rules: Vec::new(), listed: options.exported.clone() };
        let mut unexported = options.unexported.clone();
        for (kind, path) in &options.export_lists {
            let text = match super::host::read_text(host, path) {
                Ok(text) => text,
                Err(error) => {
                    warnings.push(Warning::io(path, &error));
                    continue;
                }
            };
            let lines = || response::lines(text).into_iter().map(|line| line.trim_ascii().to_vec());
            match kind {
                ExportList::VersionScript => exports.rules.extend(rules(text)),
                ExportList::DynamicList => exports.listed.extend(rules(text).map(|r| r.pattern)),
                ExportList::DarwinExported => exports.listed.extend(lines()),
                ExportList::DarwinUnexported => unexported.extend(lines()),
            }
        }
        if options.linker == Linker::Darwin && !exports.listed.is_empty() {
            exports.by_default = false;
        }
        let hide = |pattern| Rule { pattern, exact: false, global: false };
        exports.rules.extend(unexported.into_iter().map(hide));
        exports
    }

    /// Whether a version script or a list makes `name` local.
    pub(super) fn hides(&self, name: &[u8]) -> bool {
        // A name beats a pattern, which beats a lone `*`. Where linkers differ, local wins.
        let rank = |rule: &&Rule| (rule.exact, rule.pattern != b"*", !rule.global);
        let applies = |rule: &&Rule| match rule.exact {
            true => rule.pattern == name,
            false => matches(&rule.pattern, name),
        };
        self.rules.iter().filter(applies).max_by_key(rank).is_some_and(|rule| !rule.global)
    }

    /// Whether a version script has `name` itself, and not just a pattern for it.
    pub(super) fn names(&self, name: &[u8]) -> bool {
        self.rules.iter().any(|rule| rule.exact && rule.pattern == name)
    }

    pub(super) fn contains(&self, name: &[u8]) -> bool {
        (self.by_default || self.listed.iter().any(|pattern| matches(pattern, name)))
            && !self.hides(name)
    }
}

/// The patterns of a version script. One in `extern "C++"` is for demangled names: if it hides,
/// it is taken to hide every C++ symbol, and if it exports, none.
fn rules(text: &[u8]) -> impl Iterator<Item = Rule> {
    let mut tokens = tokens(text, b"{};:").peekable();
    let (mut depth, mut global, mut demangled) = (0_usize, true, false);
    std::iter::from_fn(move || {
        loop {
            let token = tokens.next()?;
            match token {
                Token::Mark(b'{') => depth += 1,
                Token::Mark(b'}') => {
                    depth = depth.saturating_sub(1);
                    (global, demangled) = (global || depth == 0, false);
                }
                Token::Word(label @ (b"global" | b"local"))
                    if tokens.next_if_eq(&Token::Mark(b':')).is_some() =>
                {
                    global = label == b"global";
                }
                Token::Word(b"extern") => demangled = tokens.next() != Some(Token::Quoted(b"C")),
                Token::Mark(_) => {}
                _ if depth == 0 || (demangled && global) => {}
                _ if demangled => {
                    return Some(Rule { pattern: b"_Z*".into(), exact: false, global });
                }
                Token::Word(pattern) | Token::Quoted(pattern) => {
                    let exact = token == Token::Quoted(pattern)
                        || !pattern.iter().any(|byte| b"*?[".contains(byte));
                    return Some(Rule { pattern: pattern.to_vec(), exact, global });
                }
            }
        }
    })
}

/// A shell pattern, with `*`, `?` and `[...]`.
fn matches(mut pattern: &[u8], mut name: &[u8]) -> bool {
    // Only the latest `*` ever needs to take more.
    let mut retry = None;
    loop {
        let step = match (pattern, name) {
            ([], []) => return true,
            ([b'*', rest @ ..], _) => {
                (pattern, retry) = (rest, Some((rest, name)));
                continue;
            }
            ([b'[', rest @ ..], [byte, ..]) => class(rest, *byte),
            ([first, rest @ ..], [byte, ..]) if *first == b'?' || first == byte => Some(rest),
            _ => None,
        };
        match (step, retry) {
            (Some(rest), _) => (pattern, name) = (rest, &name[1..]),
            (None, Some((after_star, [_, later @ ..]))) => {
                (pattern, name, retry) = (after_star, later, Some((after_star, later)));
            }
            (None, _) => return false,
        }
    }
}

/// The pattern after the class that it starts with, if `byte` is in the class.
fn class(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (set, rest) = pattern.split_at(memchr::memchr(b']', pattern)?);
    let negated = matches!(set, [b'!' | b'^', ..]);
    let set = &set[usize::from(negated)..];
    let in_range = set.windows(3).any(|w| w[1] == b'-' && (w[0]..=w[2]).contains(&byte));
    ((in_range || set.contains(&byte)) != negated).then_some(&rest[1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_exact_rule_of_a_version_script_wins() {
        let text = b"V1 { global: api_*; \"odd*\"; extern \"C++\" { ns::*; }; # note\r\n\
            local: api_[0-9]; *; }; V2 { late; } V1;";
        let exports = Exports { by_default: true, rules: rules(text).collect(), listed: vec![] };
        let names = ["api_open", "api_7", "odd*", "oddity", "late", "V1", "other"];
        let exported = names.map(|name| exports.contains(name.as_bytes()));
        assert_eq!(exported, [true, false, true, false, true, false, false]);
    }

    #[test]
    fn patterns() {
        assert!(matches(b"a*b*c", b"aXbYbZc") && matches(b"*", b"") && matches(b"[!a]?", b"bc"));
        assert!(!matches(b"a*b", b"aXbY") && !matches(b"[a-c]", b"d") && !matches(b"[a", b"a"));
    }
}
