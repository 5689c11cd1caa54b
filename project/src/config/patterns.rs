//! Patterns of paths, and an index that finds the few of many that may match.

use std::path::Path;

use aho_corasick::AhoCorasick;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Patterns as in `.gitignore`, relative to one folder.
pub(super) struct Patterns {
    matcher: Gitignore,
    /// For each pattern, text that every path which it matches has in it.
    literals: Vec<String>,
}

impl Patterns {
    pub(super) fn new(folder: &Path, lines: &[impl AsRef<str>]) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new(folder);
        for line in lines {
            builder.add_line(None, line.as_ref())?;
        }
        let literals = lines.iter().map(|line| longest_literal(line.as_ref()).into()).collect();
        Ok(Self { matcher: builder.build()?, literals })
    }

    pub(super) fn matches(&self, path: &Path) -> bool {
        let relative = path.strip_prefix(self.matcher.path());
        relative.is_ok_and(|path| self.matcher.matched_path_or_any_parents(path, false).is_ignore())
    }
}

/// It has no `/` on Windows, where a path may be spelled otherwise.
fn longest_literal(pattern: &str) -> &str {
    let plain = pattern.split(['[', '{', '\\']).next().unwrap_or_default();
    let runs = plain.split(|it| matches!(it, '*' | '?') || cfg!(windows) && it == '/');
    runs.map(|run| run.trim().trim_matches('/')).max_by_key(|run| run.len()).unwrap_or_default()
}

/// Narrows a long list of [`Patterns`] down, so that the cost of a path does not grow with it.
#[derive(Default)]
pub(super) struct Prefilter {
    literals: Option<AhoCorasick>,
    /// For each literal, its place in the list.
    owners: Vec<usize>,
    /// The places that any path may match.
    unconditional: Vec<usize>,
}

impl Prefilter {
    /// `None` in the list matches everything.
    pub(super) fn new<'a>(list: impl ExactSizeIterator<Item = Option<&'a Patterns>>) -> Self {
        let (count, mut filter, mut literals) = (list.len(), Self::default(), Vec::new());
        for (place, patterns) in list.enumerate() {
            match patterns.filter(|it| !it.literals.contains(&String::new())) {
                Some(patterns) => {
                    literals.extend(&patterns.literals);
                    filter.owners.resize(literals.len(), place);
                }
                None => filter.unconditional.push(place),
            }
        }
        match (!literals.is_empty()).then(|| AhoCorasick::new(literals)).transpose() {
            Ok(literals) => Self { literals, ..filter },
            Err(_) => Self { unconditional: (0..count).collect(), ..Self::default() },
        }
    }

    /// The places of the patterns that may match `path`, in order.
    pub(super) fn candidates(&self, path: &Path) -> Vec<usize> {
        let text = path.as_os_str().as_encoded_bytes();
        let found = self.literals.iter().flat_map(|it| it.find_overlapping_iter(text));
        let mut places: Vec<_> = found.map(|it| self.owners[it.pattern()]).collect();
        places.extend(&self.unconditional);
        places.sort_unstable();
        places.dedup();
        places
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefilter_loses_no_match() {
        let lines = [
            "/src/a.c",
            "a.c ",
            "**/gen/",
            "src/**/x*.S",
            "*.[ch]",
            "{a,b}.c",
            "\\#x",
            "s?c/",
            "*",
        ];
        let list = lines.map(|line| Patterns::new("/p".as_ref(), &[line]).unwrap());
        let filter = Prefilter::new(list.iter().map(Some));
        let mut matched = [false; 9];
        for path in
            ["/p/src/a.c", "/p/gen/b.c", "/p/src/x1.S", "/p/src/y/x.S", "/p/#x"].map(Path::new)
        {
            for place in (0..list.len()).filter(|&place| list[place].matches(path)) {
                assert!(filter.candidates(path).contains(&place), "{path:?}, {}", lines[place]);
                matched[place] = true;
            }
        }
        assert_eq!(matched, [true; 9]);
        assert_eq!(filter.candidates("/p/lib/z.S".as_ref()), [4, 5, 6, 8]);
    }
}
