//! The comments with which compilers bracket inline asm.
//!
//! GCC prints `# LINE "FILE" 1` and `# 0 "" 2`. LLVM prints `APP` and `NO_APP`, or on Darwin
//! `InlineAsm Start` and `End`, and gives a line only in debug info.

use rustc_hash::FxHashMap;

use super::{Region, condense};

const LABEL: &str = ".Lasmlens.";

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    /// The file's name without its folders, which each tool spells in its own way.
    pub file: String,
    pub line: u32,
}

enum Marker {
    Start(Option<SourceLine>),
    End,
}

/// `text` with a label in place of each marker, and the regions between them.
pub(super) fn label_regions(text: &[u8]) -> (Vec<u8>, Vec<Region>) {
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    // GCC prints `APP` too, around whole runs of statements.
    let is_gcc = lines().any(|line| matches!(comment(line), Some("0 \"\" 2")));
    let (mut labelled, mut regions) = (Vec::with_capacity(text.len()), Vec::new());
    let (mut files, mut location) = (FxHashMap::<u32, String>::default(), None::<(u32, u32)>);
    let mut open: Option<(Option<SourceLine>, usize)> = None;
    for line in lines() {
        match (comment(line).and_then(|it| marker(it, is_gcc)), &open) {
            (Some(Marker::Start(line)), None) => {
                let by_table = |(file, line): (u32, u32)| {
                    Some(SourceLine { file: files.get(&file)?.clone(), line })
                };
                labelled.extend(format!("{LABEL}{}.0:\n", regions.len()).bytes());
                open = Some((line.or_else(|| by_table(location?)), labelled.len()));
            }
            (Some(Marker::End), Some((line, start))) => {
                let text = condense(&String::from_utf8_lossy(&labelled[*start..]));
                labelled.extend(format!("{LABEL}{}.1:\n", regions.len()).bytes());
                regions.push(Region { text, line: line.clone(), bounds: None });
                open = None;
            }
            _ => {
                labelled.extend(line);
                let line = line.trim_ascii();
                let operands = |name: &[u8]| str::from_utf8(line.strip_prefix(name)?).ok();
                if let Some(operands) = operands(b".loc\t").or_else(|| operands(b".loc ")) {
                    let mut numbers = operands.split_whitespace().map(|it| it.parse().ok());
                    location = numbers.next().flatten().zip(numbers.next().flatten());
                } else if let Some(operands) = operands(b".file") {
                    let number = operands.split_whitespace().next().and_then(|it| it.parse().ok());
                    let name = operands.split('"').skip(1).step_by(2).take(2).last();
                    files.extend(number.zip(name.map(file_name)));
                }
            }
        }
    }
    (labelled, regions)
}

/// The index of a region, and 0 for the label before it or 1 for that after.
pub(super) fn parse_label(name: &str) -> Option<(usize, usize)> {
    let (index, side) = name.strip_prefix(LABEL)?.split_once('.')?;
    Some((index.parse().ok()?, side.parse().ok().filter(|&side| side < 2)?))
}

/// The words of a line that is only a comment, on any CPU.
fn comment(line: &[u8]) -> Option<&str> {
    let line = line.trim_ascii();
    let signs = line.iter().take_while(|byte| b"#/@;".contains(byte)).count();
    str::from_utf8(line[signs..].trim_ascii()).ok().filter(|_| signs > 0).or_else(|| {
        // A file's name need not be UTF-8.
        (signs > 0 && line.ends_with(b"\" 1")).then_some("0 \"\" 1")
    })
}

fn marker(comment: &str, is_gcc: bool) -> Option<Marker> {
    match (comment, is_gcc) {
        ("APP" | "InlineAsm Start", false) => Some(Marker::Start(None)),
        ("NO_APP" | "InlineAsm End", false) | ("0 \"\" 2", true) => Some(Marker::End),
        (_, true) => {
            let (line, file) = comment.strip_suffix("\" 1")?.split_once(" \"")?;
            Some(Marker::Start(Some(SourceLine {
                file: file_name(file),
                line: line.parse().ok()?,
            })))
        }
        _ => None,
    }
}

fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &[(&str, Option<(&str, u32)>)]) {
        let regions = label_regions(text.as_bytes()).1;
        let found = regions
            .iter()
            .map(|it| (it.text.as_str(), it.line.as_ref().map(|it| (it.file.as_str(), it.line))));
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn gcc_puts_neighbours_in_one_app() {
        let text = "#APP\n# 2 \"x/a.c\" 1\n\tnop\n# 0 \"\" 2\n// 4 \"a.c\" 1\n\ta  b\n\n// 0 \"\" 2\n#NO_APP\n";
        check(text, &[("nop", Some(("a.c", 2))), ("a b", Some(("a.c", 4)))]);
    }

    #[test]
    fn llvm_gives_lines_only_in_debug_info() {
        let text = "\t@APP\nnop\n\t@NO_APP\n.file 1 \"/d\" \"s/r.rs\"\n.loc\t1 7 3\n; InlineAsm Start\n; InlineAsm End\n";
        check(text, &[("nop", None), ("", Some(("r.rs", 7)))]);
    }
}
