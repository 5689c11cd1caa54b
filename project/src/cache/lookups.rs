//! The headers that a file's text may have the preprocessor look for.
//!
//! Too many names cost only time, so conditions and comments are ignored.

use memchr::memmem;

/// The operators that ask whether a file exists.
pub(super) const PROBES: [&str; 2] = ["__has_include", "__has_embed"];

/// Macros whose value differs from one run to the next.
const CLOCKS: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];

/// What a search of one file's text finds.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Lookups {
    /// Each name, and whether it is in quotes, and so is sought beside the file too.
    pub(super) names: Vec<(String, bool)>,
    /// Whether macros give the name in an `#include`.
    pub(super) has_computed_include: bool,
    /// The macros that pass their argument on to a probe, and so are probes themselves.
    pub(super) wrappers: Vec<String>,
    /// Whether the output may depend on what cannot be listed: the time, or a computed probe.
    pub(super) is_unpredictable: bool,
}

impl Lookups {
    pub(super) fn of(text: &[u8]) -> Self {
        let mut found = Self::of_probes(text, &PROBES);
        found.is_unpredictable |=
            CLOCKS.iter().any(|it| memmem::find(text, it.as_bytes()).is_some());
        for word in ["include", "import", "embed"] {
            for at in memmem::find_iter(text, word) {
                let is_directive = matches!(text[..at].trim_ascii_end(), [.., b'#' | b':' | b'/']);
                match literal(after(&text[at + word.len()..])) {
                    Some(name) if is_directive => found.names.push(name),
                    None if line_before(text, at).trim_ascii() == b"#" => {
                        found.has_computed_include = true;
                    }
                    _ => {}
                }
            }
        }
        found
    }

    /// The uses of `probes` alone.
    pub(super) fn of_probes(text: &[u8], probes: &[impl AsRef<str>]) -> Self {
        let mut found = Self::default();
        for probe in probes.iter().map(AsRef::as_ref) {
            for at in memmem::find_iter(text, probe) {
                let rest = after(&text[at + probe.len()..]);
                let argument = rest.strip_prefix(b"(").map(after);
                let line = line_before(text, at).trim_ascii_start();
                let directive = line.strip_prefix(b"#").map(after);
                let defined = directive.and_then(|it| it.strip_prefix(b"define")).map(after);
                match (argument.and_then(literal), defined.map(name_at)) {
                    // It is sought beside whichever file uses the macro.
                    (Some((_, true)), Some(_)) => found.is_unpredictable = true,
                    (Some(name), _) => found.names.push(name),
                    (None, Some("")) => {}
                    (None, Some(name)) => found.wrappers.push(name.into()),
                    (None, None) => {
                        found.is_unpredictable |= directive.is_some() && argument.is_some()
                    }
                }
            }
        }
        found
    }
}

/// The logical line up to `at`.
fn line_before(text: &[u8], at: usize) -> &[u8] {
    let is_continued = |end: &usize| text[..*end].trim_ascii_end().ends_with(b"\\");
    let end = memchr::memrchr_iter(b'\n', &text[..at]).take(200).find(|end| !is_continued(end));
    let line = &text[end.map_or(0, |end| end + 1)..at];
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}

/// `text` without a `_next`, and then the blanks, spliced lines and comments that it starts with.
fn after(text: &[u8]) -> &[u8] {
    let mut text = text.strip_prefix(b"_next").unwrap_or(text);
    loop {
        text = match text.trim_ascii_start() {
            [b'\\', rest @ ..] => rest,
            [b'/', b'*', rest @ ..] => {
                memmem::find(rest, b"*/").map_or(&[], |end| &rest[end + 2..])
            }
            rest => return rest,
        }
    }
}

fn name_at(text: &[u8]) -> &str {
    let length = text.iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
    str::from_utf8(&text[..length]).unwrap_or_default()
}

/// The `<name>` or `"name"` that `text` starts with.
fn literal(text: &[u8]) -> Option<(String, bool)> {
    let (close, rest) = match text {
        [b'<', rest @ ..] => (b'>', rest),
        [b'"', rest @ ..] => (b'"', rest),
        _ => return None,
    };
    let name = &rest[..memchr::memchr2(close, b'\n', rest)?];
    Some((String::from_utf8(name.into()).ok()?, close == b'"'))
}

#[cfg(test)]
mod tests {
    use super::Lookups;

    fn of(text: &str) -> Lookups {
        Lookups::of(text.as_bytes())
    }

    #[test]
    fn names_are_found_however_they_are_spaced() {
        let text =
            "#if __has_include_next (<a.h>)\n# include /* */ \\\r\n \"b/c.h\"\n#import<d.h>\n";
        let names = [("a.h".into(), false), ("b/c.h".into(), true), ("d.h".into(), false)];
        assert_eq!(of(text), Lookups { names: names.into(), ..Lookups::default() });
    }

    #[test]
    fn testing_for_the_operator_looks_nothing_up() {
        let text = "#ifndef __has_include\n#define __has_include(x) 0\n#endif // __has_include\n";
        assert_eq!(of(text), Lookups::default());
    }

    #[test]
    fn names_that_macros_give_are_marked() {
        assert!(of("\u{feff}#include CONFIG").has_computed_include);
        assert_eq!(of("#define HAS(x) \\\n __has_include(x)").wrappers, ["HAS"]);
        assert!(of("#if __has_include(CONFIG)").is_unpredictable);
        assert!(of("#define HAS_X __has_include(\"x.h\")").is_unpredictable);
        assert!(of("const char *built = __TIME__;").is_unpredictable);
    }
}
