//! The features that `#pragma GCC target` and `#pragma clang attribute` give to what follows.

use memchr::memchr;

/// The most features that are kept, so that a run of pragmas takes linear space.
const MAX_FEATURES: usize = 64;

/// From each offset on, the features.
pub(super) struct TargetPragmas(Vec<(usize, Vec<String>)>);

impl TargetPragmas {
    pub(super) fn read(text: &[u8], pragmas: &[usize]) -> Self {
        let (mut changes, mut saved) = (Vec::new(), Vec::new());
        let mut features = Vec::<String>::new();
        for &at in pragmas {
            let rest = &text[at..text.len().min(at + 1024)];
            let line = String::from_utf8_lossy(&rest[..memchr(b'\n', rest).unwrap_or(rest.len())]);
            let mut words =
                line.split([' ', '\t', '\r', '(']).filter(|word| !word.is_empty()).skip(1);
            match [words.next(), words.next(), words.next()].map(Option::unwrap_or_default) {
                ["GCC", "push_options", _] | ["clang", "attribute", "push"] => {
                    saved.push(features.len())
                }
                ["GCC", "pop_options", _] | ["clang", "attribute", "pop"] => {
                    features.truncate(saved.pop().unwrap_or(0));
                }
                ["GCC", "reset_options", _] => features.clear(),
                ["GCC", "target", _] => {}
                _ => continue,
            }
            let arguments = line.split_once("target").map_or("", |(_, arguments)| arguments);
            let lists = arguments.split('"').skip(1).step_by(2);
            features.extend(lists.flat_map(|list| list.split(',')).map(|name| name.trim().into()));
            features.truncate(MAX_FEATURES);
            changes.push((at, features.clone()));
        }
        Self(changes)
    }

    pub(super) fn features_at(&self, offset: u32) -> &[String] {
        let before = &self.0[..self.0.partition_point(|&(at, _)| at < offset as usize)];
        before.last().map_or(&[], |(_, features)| features)
    }
}
