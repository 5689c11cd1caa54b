//! A CPU's `accepted.txt`, which `scripts/tables` writes by asking GNU as and LLVM.
//!
//! Each row is a key, a tab and a value. The rows are sorted, and are searched where they lie.
//!
//! | Key | Value |
//! | --- | --- |
//! | `add`, `.func`, `mrs:nzcv` | Who knows this mnemonic, directive or keyword: `b` for both, `g` for GNU as alone |
//! | `add/MODE` | The mnemonic's [forms](super::form), with spaces between |
//! | `mve:vaddv` | That on `q` registers only MVE has this mnemonic |
//! | `?MODE` | The classes of tokens that were tried in place of one another |
//! | `=armv8-a`, `+lse` | The numbers of the capabilities that a CPU has, or an extension adds |

/// The text of a table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Table(pub(crate) &'static str);

impl Table {
    /// The rows from the first whose key is not below `prefix` and `name` together.
    fn rows_from(
        self,
        prefix: &str,
        name: &str,
    ) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        let text = self.0.as_bytes();
        let (mut low, mut high) = (0, text.len());
        while low < high {
            let middle = low.midpoint(high);
            let start = memchr::memrchr(b'\n', &text[low..middle]).map_or(low, |at| low + at + 1);
            let key =
                text[start..].iter().copied().take_while(|&byte| byte != b'\t' && byte != b'\n');
            if key.lt(prefix.bytes().chain(name.bytes())) {
                low = memchr::memchr(b'\n', &text[middle..]).map_or(high, |at| middle + at + 1);
            } else {
                high = start;
            }
        }
        self.0[low..].lines().filter_map(|row| row.split_once('\t'))
    }

    /// The value of the key that is `prefix` and then `name`.
    pub(crate) fn get(self, prefix: &str, name: &str) -> Option<&'static str> {
        let (key, value) = self.rows_from(prefix, name).next()?;
        (key.strip_prefix(prefix) == Some(name)).then_some(value)
    }

    /// The rows whose keys start with `prefix`, each without it.
    pub(super) fn rows(self, prefix: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.rows_from(prefix, "")
            .map_while(move |(key, value)| Some((key.strip_prefix(prefix)?, value)))
    }

    pub(crate) fn mnemonics(self) -> impl Iterator<Item = &'static str> {
        self.rows("").map(|(key, _)| key).filter(|key| is_name(key))
    }

    /// The name under `prefix` that `name` is most likely a slip for.
    pub(super) fn nearest(self, prefix: &str, name: &str) -> Option<&'static str> {
        let limit = 1 + name.len() / 6;
        let names = self
            .rows(prefix)
            .filter(|(key, _)| is_name(key) && key.len().abs_diff(name.len()) <= limit);
        // Of equally near names, the one with the same letters, and then with the longest common
        // start.
        let cost = |key: &str| {
            let foreign = key.chars().filter(|&it| !name.contains(it)).count()
                + name.chars().filter(|&it| !key.contains(it)).count();
            let shared =
                key.bytes().zip(name.bytes()).take_while(|(left, right)| left == right).count();
            (strsim::osa_distance(key, name), foreign, name.len() - shared)
        };
        names
            .map(|(key, _)| (cost(key), key))
            .min()
            .filter(|(cost, _)| cost.0 <= limit)
            .map(|(_, key)| key)
    }
}

fn is_name(key: &str) -> bool {
    key.starts_with(|it: char| it.is_ascii_alphabetic()) && !key.contains(['/', ':'])
}

#[cfg(test)]
mod tests {
    use crate::Arch;

    #[test]
    fn every_row_is_found() {
        for arch in Arch::ALL {
            let table = arch.cpu().validation.table;
            for (key, value) in table.0.lines().filter_map(|row| row.split_once('\t')) {
                assert_eq!(table.get("", key), Some(value), "{arch:?}: {key}");
            }
            assert_eq!((table.get("", ""), table.get("~", "")), (None, None));
        }
    }
}
