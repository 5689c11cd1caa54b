//! Whether some text is what a C compiler prints for a template, and with which operands.

use std::ops::Range;

use asmlens_flow::compiled::condense;
use asmlens_inline::block::{PieceKind, Template};
use rustc_hash::FxHashMap;

/// How many steps a match may take for each byte, before it counts as failed.
const STEPS_PER_BYTE: usize = 64;

/// Stands for a placeholder while blanks are condensed.
const HOLE: char = '\0';

pub(super) struct Pattern {
    /// The text around the holes.
    literals: Vec<String>,
    /// The operand and modifier in each hole, if it is an operand's.
    holes: Vec<Option<(usize, Option<char>)>>,
    /// For each hole, an earlier one that is printed the same.
    firsts: Vec<Option<usize>>,
}

impl Pattern {
    pub(super) fn new(template: &Template) -> Self {
        let (mut text, mut holes) = (String::new(), Vec::new());
        for piece in &template.pieces {
            match piece.kind {
                PieceKind::Text => {
                    text += &template.text.get(piece.range.clone()).unwrap_or("").replace(HOLE, "");
                    continue;
                }
                PieceKind::Operand { index, modifier } => holes.push(Some((index, modifier))),
                _ => holes.push(None),
            }
            text.push(HOLE);
        }
        let mut seen = FxHashMap::default();
        let first = |(at, hole): (usize, &Option<_>)| {
            Some(*seen.entry((*hole)?).or_insert(at)).filter(|&it| it != at)
        };
        let firsts = holes.iter().enumerate().map(first).collect();
        Self { literals: condense(&text).split(HOLE).map(String::from).collect(), holes, firsts }
    }

    /// How its first instruction starts, which every copy shares.
    pub(super) fn first_word(&self) -> &str {
        first_word(&self.literals[0])
    }

    /// The text of each operand that is printed, with its index and modifier.
    pub(super) fn matches<'a>(&self, text: &'a str) -> Option<Vec<(usize, Option<char>, &'a str)>> {
        // A compiler may set the assembler's mode around the template.
        let lines = || text.split_inclusive('\n');
        let directives = lines().take_while(|it| it.starts_with('.')).take(8).map(str::len);
        let mut starts = [0].into_iter().chain(directives.scan(0, |at, length| {
            *at += length;
            Some(*at)
        }));
        let spans = starts.find_map(|start| self.match_from(text, start))?;
        let operands = self.holes.iter().zip(spans);
        Some(operands.filter_map(|(hole, span)| hole.map(|it| (it.0, it.1, &text[span]))).collect())
    }

    fn match_from(&self, text: &str, start: usize) -> Option<Vec<Range<usize>>> {
        let is_end = |at: usize| {
            let rest = &text[at..];
            rest.is_empty()
                || rest.starts_with('\n') && rest[1..].lines().all(|it| it.starts_with('.'))
        };
        let first = start + self.literals[0].len();
        text[start..].starts_with(&self.literals[0]).then_some(())?;
        if self.holes.is_empty() {
            return is_end(first).then(Vec::new);
        }
        // Each hole takes the shortest text that lets the rest match.
        let mut spans = Vec::from_iter(std::iter::once(first..first));
        for _ in 0..STEPS_PER_BYTE * (text.len() + self.holes.len()) {
            let (count, span) = (spans.len(), spans.last()?.clone());
            let (filling, literal) = (&text[span.clone()], &self.literals[count]);
            let next = span.end + literal.len();
            let is_as_before =
                || self.firsts[count - 1].is_none_or(|it| text[spans[it].clone()] == *filling);
            if text[span.end..].starts_with(literal) && is_balanced(filling) && is_as_before() {
                if count < self.holes.len() {
                    spans.push(next..next);
                    continue;
                } else if is_end(next) {
                    return Some(spans);
                }
            }
            loop {
                let last = spans.last_mut()?;
                match text[last.end..].chars().next().filter(|&it| it != '\n' && last.len() < 1024)
                {
                    Some(character) => break last.end += character.len_utf8(),
                    None => _ = spans.pop(),
                }
            }
        }
        None
    }
}

fn is_balanced(text: &str) -> bool {
    text.matches(['(', '[', '{']).count() == text.matches([')', ']', '}']).count()
}

/// The first three letters of the first line that is no directive. A modifier may add to a mnemonic.
pub(super) fn first_word(text: &str) -> &str {
    let line =
        text.lines().map(str::trim).find(|it| !it.is_empty() && !it.starts_with('.')).unwrap_or("");
    let length = line.bytes().take(3).take_while(u8::is_ascii_alphanumeric).count();
    &line[..length]
}

#[cfg(test)]
mod tests {
    use asmlens_inline::block::Piece;

    use super::*;

    /// Each `@` of `template` is the next operand.
    #[track_caller]
    fn check(template: &str, text: &str, expected: Option<&[&str]>) {
        let mut made = Template::verbatim(template);
        let mut operands = 0..;
        made.pieces = Vec::from_iter(template.bytes().enumerate().map(|(at, byte)| Piece {
            range: at..at + 1,
            kind: match byte {
                b'@' => PieceKind::Operand { index: operands.next().unwrap(), modifier: None },
                _ => PieceKind::Text,
            },
        }));
        let found = Pattern::new(&made).matches(text);
        assert_eq!(found.map(|it| Vec::from_iter(it.iter().map(|it| it.2))).as_deref(), expected);
    }

    #[test]
    fn an_operand_keeps_its_brackets_and_stays_on_its_line() {
        check("mov\t@,@\n\n nop", "mov 8(%rax,%rbx),%rcx\nnop", Some(&["8(%rax,%rbx)", "%rcx"]));
        check("mov @", "mov a\nnop", None);
        check("lwz@ @,@", "lwz 3,0(4)", Some(&["", "3", "0(4)"]));
    }

    #[test]
    fn directives_around_it_are_the_compilers() {
        check("nop", ".set push\n.set at\nnop\n.set pop", Some(&[]));
        check("nop", "nop\nnop", None);
    }
}
