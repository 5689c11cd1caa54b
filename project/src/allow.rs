//! Comments that silence rules for one block: `asmlens: allow(missing-clobber)`.
//!
//! A comment belongs to the statement that it is in or beside. If it starts its line, it belongs
//! to the statement that follows instead. Both hold for an asm statement and for a macro's use.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use asmlens_lint::Rule;
use asmlens_targets::mc::without_byte_order_mark;
use memchr::memmem;

use crate::config;
use crate::input::Kind;
use crate::problem::{Problem, SourceRange};
use crate::scan::{Lexeme, Scanner, line_end, line_start};
use crate::sources::Source;

const MARK: &str = "asmlens:";

/// One rule that a comment names.
pub(crate) struct Allow {
    rule: Result<Rule, String>,
    /// Where its name is.
    name: Range<usize>,
    /// For a comment that starts its line, where the statement that it heads may start.
    reach: Option<Range<usize>>,
    /// Whether it is in or above a `#define`.
    is_in_macro: bool,
    is_used: AtomicBool,
}

pub(crate) fn may_occur_in(text: &[u8]) -> bool {
    memmem::find(text, MARK.as_bytes()).is_some()
}

/// The comments of a file, in order.
pub(crate) fn find(text: &[u8], path: &Path) -> Vec<Allow> {
    let scanner = Scanner::new(text, path);
    let mut allows = Vec::new();
    for (_, comment) in scanner.clone().filter(|(lexeme, _)| *lexeme == Lexeme::Comment) {
        for name in names(text, &comment) {
            let before = &text[line_start(text, comment.start)..comment.start];
            let starts_line = before.iter().all(|byte| !byte.is_ascii_graphic());
            let reach = starts_line.then(|| reach(text, scanner.starting_at(comment.end)));
            allows.push(Allow {
                rule: allowable_rule(&String::from_utf8_lossy(&text[name.clone()])),
                is_in_macro: is_in_definition(text, reach.as_ref().unwrap_or(&comment).start),
                name,
                reach,
                is_used: AtomicBool::new(false),
            });
        }
    }
    allows
}

fn allowable_rule(name: &str) -> Result<Rule, String> {
    match config::rule_named(name)? {
        Rule::UnusedAllow => Err(format!("only `--allow` and `[rules]` can turn `{name}` off")),
        rule => Ok(rule),
    }
}

/// The words in the parentheses of each `asmlens: allow(..)` in a comment.
fn names(text: &[u8], comment: &Range<usize>) -> Vec<Range<usize>> {
    let list = |mark: usize| {
        let rest = text[comment.start + mark + MARK.len()..comment.end].trim_ascii_start();
        let rest = rest.strip_prefix(b"allow")?.trim_ascii_start().strip_prefix(b"(")?;
        Some((comment.end - rest.len(), &rest[..memchr::memchr(b')', rest)?]))
    };
    let mut names = Vec::new();
    // In backquotes, it is being talked about.
    let is_meant = |mark: &usize| !text[..comment.start + mark].ends_with(b"`");
    let marks = memmem::find_iter(&text[comment.clone()], MARK).filter(is_meant);
    for (mut at, list) in marks.filter_map(list) {
        for word in list.split(|&byte| byte == b',' || byte.is_ascii_whitespace()) {
            names.extend((!word.is_empty()).then_some(at..at + word.len()));
            at += word.len() + 1;
        }
    }
    names
}

/// From the next code to the end of its statement or `#define`, and at least to its line's end.
fn reach(text: &[u8], scanner: Scanner<'_>) -> Range<usize> {
    let is_assembly = scanner.is_assembly;
    let mut lexemes = scanner.skip_while(|(lexeme, _)| match lexeme {
        Lexeme::Byte(byte) => byte.is_ascii_whitespace() || *byte == b'\\',
        other => *other == Lexeme::Comment,
    });
    let start = lexemes.next().map_or(text.len(), |(_, range)| range.start);
    let first_line = line_end(text, start);
    let is_one_line = is_assembly || is_in_definition(text, start);
    let end = lexemes.find(|(lexeme, range)| match lexeme {
        Lexeme::Byte(b';' | b'}') => true,
        Lexeme::Byte(b'\n') => is_one_line && !is_continued(&text[..range.start]),
        _ => false,
    });
    start..end.map_or(text.len(), |(_, range)| range.start).max(first_line)
}

fn is_continued(up_to_line_end: &[u8]) -> bool {
    up_to_line_end.iter().rfind(|byte| !matches!(byte, b' ' | b'\t' | b'\r')) == Some(&b'\\')
}

fn is_in_definition(text: &[u8], at: usize) -> bool {
    let mut start = line_start(text, at);
    while start > 0 && is_continued(&text[..start - 1]) {
        start = line_start(text, start - 1);
    }
    let directive = text[start..].trim_ascii_start().strip_prefix(b"#");
    directive.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"define"))
}

/// Whether a comment allows `rule` at `site`, or where a macro that led there was used.
/// `None` stands for every rule. The comments that do count as used from now on.
pub(crate) fn claim(site: &SourceRange, rule: Option<Rule>) -> bool {
    claim_from(site, true, rule)
}

/// The same for a part of a statement. It may start inside a string, so it stands for its line.
pub(crate) fn claim_part(site: &SourceRange, rule: Rule) -> bool {
    claim_from(site, false, Some(rule))
}

fn claim_from(site: &SourceRange, is_statement: bool, rule: Option<Rule>) -> bool {
    let mut is_allowed = false;
    for (depth, site) in site.outwards().enumerate().filter(|it| !it.1.file.allows().is_empty()) {
        let Some((text, start)) = site.file.bytes().zip(site.offset()) else { continue };
        let statement = match is_statement || depth > 0 {
            true => Scanner::new(text, &site.file.path).statement(start),
            false => start..start,
        };
        let beside =
            site.file.line_around(statement.start).start..site.file.line_around(statement.end).end;
        // Only the comments up to the statement's end can apply, and the nearest come last.
        let allows = site.file.allows();
        let earlier = &allows[..allows.partition_point(|allow| allow.name.start < beside.end)];
        let applies = |allow: &&Allow| {
            beside.contains(&allow.name.start)
                || allow.reach.as_ref().is_some_and(|reach| reach.contains(&start))
        };
        for allow in earlier.iter().rev().take_while(applies) {
            if allow.rule.as_ref().is_ok_and(|&own| rule.is_none_or(|rule| rule == own)) {
                allow.is_used.store(true, Ordering::Relaxed);
                is_allowed = true;
            }
        }
    }
    is_allowed
}

impl Problem {
    /// The line that allows this problem where it shows at `shown`, and the offset in that file at
    /// which to insert it. `None` if no comment there can.
    pub fn allow_comment(&self, shown: &SourceRange) -> Option<(usize, String)> {
        let file = &shown.file;
        let is_beside = self.statement.file.id == file.id && shown.key() == self.primary.site.key();
        let site = if is_beside { &self.statement } else { shown };
        (self.rule != Rule::UnusedAllow).then_some(())?;
        let text = file.bytes()?;
        let mark = text.len() - without_byte_order_mark(text).len();
        let start = line_start(text, site.offset()?).max(mark);
        let indent = text[start..].iter().take_while(|byte| matches!(byte, b' ' | b'\t'));
        let indent: String = indent.map(|&byte| char::from(byte)).collect();
        let allow = format!("{MARK} allow({})", self.rule);
        let comment = match Kind::from_extension(&file.path) {
            Some(Kind::Rust) => format!("// {allow}"),
            _ if start > mark && is_continued(&text[..start - 1]) => format!("/* {allow} */ \\"),
            // Every assembler and every version of C takes this kind.
            _ => format!("/* {allow} */"),
        };
        let end = if text[..line_end(text, 0)].ends_with(b"\r") { "\r\n" } else { "\n" };
        Some((start, format!("{indent}{comment}{end}")))
    }
}

/// A note for each comment of `file` that silenced nothing. A macro of a file that was merely
/// included may well be used elsewhere.
pub(crate) fn unused(file: &Arc<Source>, with_macros: bool) -> impl Iterator<Item = Problem> {
    let unused = file.allows().iter().filter(|allow| !allow.is_used.load(Ordering::Relaxed));
    unused.filter(move |allow| with_macros || !allow.is_in_macro).map(|allow| {
        let (message, repair) = match &allow.rule {
            Ok(rule) => (format!("`allow({rule})` silences nothing"), "remove the comment"),
            Err(unknown) => (unknown.clone(), "`asmlens explain` lists the rules"),
        };
        Problem::unused_allow(
            SourceRange::of_bytes(file.clone(), allow.name.clone()),
            message,
            repair,
        )
    })
}
