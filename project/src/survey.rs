//! Where a file has asm, told from its text alone. What no check has reached of it is then known.

mod tokens;

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use asmlens_targets::mc::{LineIndex, has_only_carriage_returns, wide_encoding};
use memchr::memmem;

use self::tokens::{Token, bracketed, logical_lines, statement_at};
use crate::input::{self, Kind};

/// What the text of one file shows.
#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) occurrences: Vec<Occurrence>,
    /// Whether it may have asm whose places cannot be told.
    is_opaque: bool,
    /// The files that it includes, as it names them.
    pub(crate) includes: Vec<String>,
}

/// An asm statement; in an assembly file, the instructions under one branch of an `#if`.
pub(crate) struct Occurrence {
    /// Its first word.
    pub(crate) bytes: Range<usize>,
    /// It has been reached if one of these lines has.
    pub(crate) lines: RangeInclusive<u32>,
    /// The macro that it is in.
    pub(crate) definition: Option<Definition>,
    /// The `#if` expressions that must all hold, the outermost first.
    pub(crate) conditions: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Definition {
    pub(crate) name: String,
    /// Whether its users supply a part of the template, so that each use is new asm.
    pub(crate) takes_template: bool,
}

impl Survey {
    pub(crate) fn may_have_asm(&self) -> bool {
        self.is_opaque || !self.occurrences.is_empty()
    }

    pub(crate) fn of(path: &Path, text: &[u8]) -> Self {
        let has = |word: &str| memmem::find(text, word.as_bytes()).is_some();
        let kind = Kind::from_extension(path);
        let mut survey = Self { includes: included_names(text), ..Self::default() };
        let may_have_asm = match kind {
            Some(Kind::Assembly) => false,
            Some(Kind::AssemblyWithCpp) => has("endif"),
            _ => has("asm") || has("ASM"),
        };
        // In these, the lines that findings name are not the lines of the text.
        let has_other_lines = input::is_preprocessed(path)
            || has("\n#line ")
            || text.starts_with(b"#line ")
            || has_only_carriage_returns(text);
        survey.is_opaque = may_have_asm && has_other_lines || wide_encoding(text).is_some();
        if may_have_asm && !survey.is_opaque {
            let lines = logical_lines(text);
            let mut reader = Reader::new(text, None);
            match kind {
                Some(Kind::Rust) => reader.rust(&lines.concat()),
                _ => reader.preprocessor_lines(&lines, kind == Some(Kind::AssemblyWithCpp)),
            }
            survey.occurrences = reader.found;
            survey.occurrences.sort_by_key(|it| it.bytes.start);
        }
        survey
    }
}

/// The places where C `text` uses the macros called `names`. Each has that macro as its definition.
pub(crate) fn mentions(text: &[u8], names: &BTreeSet<&[u8]>) -> Vec<Occurrence> {
    let mut reader = Reader::new(text, Some(names));
    if names.iter().any(|name| memmem::find(text, name).is_some()) {
        reader.preprocessor_lines(&logical_lines(text), false);
    }
    reader.found
}

/// The names in `#include "a.c"`, `.include "a.s"` and `include_str!("a.s")`.
pub fn included_names(text: &[u8]) -> Vec<String> {
    let name = |at: usize| {
        let rest = &text[at + "include".len()..];
        let rest = rest.strip_prefix(b"_str").unwrap_or(rest);
        let open = rest.iter().position(|byte| !b" \t!(".contains(byte))?;
        let rest = rest[open..].strip_prefix(b"\"").or(rest[open..].strip_prefix(b"<"))?;
        let name = str::from_utf8(&rest[..memchr::memchr3(b'"', b'>', b'\n', rest)?]).ok()?;
        Some(name.to_owned())
    };
    memmem::find_iter(text, "include").filter_map(name).collect()
}

/// One `#if` whose `#endif` has not come yet.
struct Conditional {
    /// The negations of the earlier branches' conditions, then this branch's own.
    conditions: Vec<String>,
    /// In assembly, the occurrence that stands for this branch.
    occurrence: Option<usize>,
}

struct Reader<'a> {
    text: &'a [u8],
    lines: LineIndex,
    /// The macros whose uses are sought, in place of asm statements.
    sought: Option<&'a BTreeSet<&'a [u8]>>,
    /// The macros so far whose users supply a part of the template.
    templates: BTreeSet<String>,
    found: Vec<Occurrence>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a [u8], sought: Option<&'a BTreeSet<&'a [u8]>>) -> Self {
        let (lines, templates, found) = Default::default();
        Self { text, lines, sought, templates, found }
    }

    fn add(&mut self, word: Token<'_>, definition: Option<Definition>, conditions: Vec<String>) {
        let line = self.lines.line_of(self.text, word.start);
        let (bytes, lines) = (word.bytes(), line..=line);
        self.found.push(Occurrence { bytes, lines, definition, conditions });
    }

    fn rust(&mut self, tokens: &[Token<'_>]) {
        for call in tokens.windows(3) {
            if call[0].is_any(&["asm", "global_asm", "naked_asm", "llvm_asm"])
                && call[1].text == b"!"
                && call[2].is_any(&["(", "[", "{"])
            {
                self.add(call[0], None, Vec::new());
            }
        }
    }

    fn preprocessor_lines(&mut self, lines: &[Vec<Token<'_>>], is_assembly: bool) {
        let mut open = Vec::<Conditional>::new();
        let conditions = |open: &[Conditional]| -> Vec<_> {
            open.iter().flat_map(|it| it.conditions.iter().cloned()).collect()
        };
        // The tokens outside directives, and the `asm`s among them with their conditions.
        let (mut code, mut keywords) = (Vec::new(), Vec::new());
        for (index, line) in lines.iter().enumerate() {
            if let Some(sought) = self.sought {
                let body = match &line[..] {
                    [hash, define, _, body @ ..]
                        if hash.text == b"#" && define.text == b"define" =>
                    {
                        body
                    }
                    [hash, ..] if hash.text == b"#" => &[],
                    code => code,
                };
                for word in body.iter().filter(|word| sought.contains(word.text)) {
                    let definition = Definition { name: word.string(), takes_template: false };
                    self.add(*word, Some(definition), conditions(&open));
                }
            }
            match &line[..] {
                [hash, name, rest @ ..] if hash.text == b"#" => {
                    if name.text == b"define" && !is_assembly && self.sought.is_none() {
                        self.definition(rest, || conditions(&open));
                    } else if !is_include_guard(line, lines.get(index + 1)) {
                        self.conditional(&mut open, *name, rest);
                    } else {
                        open.push(Conditional { conditions: Vec::new(), occurrence: None });
                    }
                }
                _ if self.sought.is_some() => {}
                _ if is_assembly => {
                    let mnemonic =
                        line.split(|it| it.text == b":").next_back().and_then(<[_]>::first);
                    if let Some(word) = mnemonic.filter(|it| it.text[0].is_ascii_lowercase())
                        && open.last().is_some_and(|it| it.occurrence.is_none())
                        && !conditions(&open).is_empty()
                    {
                        self.add(*word, None, conditions(&open));
                        open.last_mut()
                            .into_iter()
                            .for_each(|it| it.occurrence = Some(self.found.len() - 1));
                    }
                }
                _ => {
                    for token in line {
                        keywords.extend(
                            token.is_asm_keyword().then(|| (code.len(), conditions(&open))),
                        );
                        if str::from_utf8(token.text).is_ok_and(|it| self.templates.contains(it)) {
                            self.add(*token, None, conditions(&open));
                        }
                        code.push(*token);
                    }
                }
            }
        }
        for (at, conditions) in keywords {
            if statement_at(&code, at).is_some() {
                self.add(code[at], None, conditions);
            }
        }
    }

    fn conditional(&mut self, open: &mut Vec<Conditional>, name: Token<'_>, rest: &[Token<'_>]) {
        let mut expression = String::new();
        for (index, token) in rest.iter().enumerate() {
            let has_gap = index > 0 && rest[index - 1].bytes().end < token.start;
            expression.extend(has_gap.then_some(' '));
            expression += &token.string();
        }
        let condition = match name.text {
            b"if" | b"elif" => Some(expression),
            b"ifdef" | b"elifdef" => Some(format!("defined({expression})")),
            b"ifndef" | b"elifndef" => Some(format!("!defined({expression})")),
            b"else" | b"endif" => None,
            _ => return,
        };
        let mut conditions = Vec::new();
        if let Some(ended) = open.pop_if(|_| !name.text.starts_with(b"if")) {
            if let Some(Occurrence { lines, .. }) = ended.occurrence.map(|at| &mut self.found[at]) {
                *lines = *lines.start()..=self.lines.line_of(self.text, name.start);
            }
            conditions = ended.conditions;
            conditions.last_mut().into_iter().for_each(|last| *last = format!("!({last})"));
        }
        if name.text != b"endif" {
            conditions.extend(condition);
            open.push(Conditional { conditions, occurrence: None });
        }
    }

    /// Reads what follows `#define`.
    fn definition(&mut self, tokens: &[Token<'_>], conditions: impl Fn() -> Vec<String>) {
        let Some((name, rest)) = tokens.split_first().filter(|(name, _)| !name.is_asm_keyword())
        else {
            return;
        };
        let parameters = match rest.first() {
            Some(open) if open.text == b"(" && open.start == name.bytes().end => bracketed(rest),
            _ => &[],
        };
        let body = &rest[parameters.len()..];
        let is_parameter = |token: &Token<'_>| {
            token.is_word() && parameters.iter().any(|it| it.text == token.text)
                || token.text == b"__VA_ARGS__"
        };
        for at in (0..body.len()).filter(|&at| body[at].is_asm_keyword()) {
            let Some(statement) = statement_at(body, at) else { continue };
            let takes_template =
                statement.iter().take_while(|it| it.text != b":").any(is_parameter);
            // `#define NAMED(x) asm(#x)` gives a declaration its symbol.
            let is_label = at == 0
                && body[1].text == b"("
                && takes_template
                && !statement.iter().any(|it| it.text == b":" || it.text.contains(&b' '));
            if !is_label {
                self.templates.extend(takes_template.then(|| name.string()));
                let definition = Definition { name: name.string(), takes_template };
                self.add(body[at], Some(definition), conditions());
            }
        }
    }
}

fn is_include_guard(line: &[Token<'_>], next: Option<&Vec<Token<'_>>>) -> bool {
    matches!((line, next.map(Vec::as_slice)), ([_, test, name], Some([_, define, defined, value @ ..]))
        if test.text == b"ifndef" && define.text == b"define" && name.text == defined.text
            && value.iter().all(|it| it.text == b"1"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each occurrence as `LINE MACRO CONDITIONS`.
    fn found(name: &str, text: &str) -> Vec<String> {
        let show = |it: Occurrence| {
            let words = [it.lines.start().to_string()].into_iter();
            let words = words.chain(it.definition.map(|it| it.name)).chain(it.conditions);
            words.collect::<Vec<_>>().join(" ")
        };
        Survey::of(name.as_ref(), text.as_bytes()).occurrences.into_iter().map(show).collect()
    }

    #[test]
    fn labels_and_prose_are_no_statements() {
        let text = r#"int f(void) asm("g"); register long r __asm__("r0"); // asm("nop");
            char *s = "asm(1)"; int asm_size(int); void *p = x.asm;
            #define NAMED(x) __asm__(#x)
            #define asm __asm__ volatile"#;
        assert_eq!(found("a.c", text), [""; 0]);
    }

    #[test]
    fn statements_are_found_in_every_spelling() {
        let text = "void f(void) { asm(\"a\");\n if (g(1)) __asm(\"b\");\n\
            LIKELY __ASM volatile (\"c\");\n __asm { nop }\n asm_volatile_goto(\"d\" :::: l); }";
        assert_eq!(found("a.c", text), ["1", "2", "3", "4", "5"]);
        assert_eq!(found("a.rs", "use core::arch::asm;\n// asm!()\nasm! { \"\" }"), ["3"]);
    }

    #[test]
    fn each_branch_has_the_conditions_that_lead_to_it() {
        let text = "#ifndef A_H\n#define A_H\n#if A >= 2 /* two */\n#elif B\n\
            #  define M(x) \\\r\n asm(x :)\n#else\n#ifdef C\nasm(\"\");\n#endif\n#endif\nasm(\"\");\n#endif";
        assert_eq!(found("a.h", text), ["6 M !(A >= 2) B", "9 !(A >= 2) !(B) defined(C)", "12"]);
    }

    #[test]
    fn a_branch_of_assembly_counts_if_it_has_an_instruction() {
        let text = "nop\n#ifdef A\n.text\n#else\nf: nop\nnop\n# endif\n";
        assert_eq!(found("a.S", text), ["5 !(defined(A))"]);
    }
}
