//! Dropping the options that write a file, or that choose what the compiler makes.

use bstr::ByteSlice;

use super::{has_prefix, listed, options, table, value_count};

pub(super) fn is_output(flag: &[u8]) -> bool {
    // `-dM`, `-da` and the like.
    let is_dump = matches!(flag, [b'-', b'd', _] | [b'-', b'd', _, _]);
    is_dump || listed(table::ACTIONS, flag) || has_prefix(table::OUTPUT_PREFIXES, flag)
}

/// Follows the words that the driver forwards to one program. An option and its value may arrive
/// separately, as in `-Xclang -o -Xclang FILE`.
#[derive(Default)]
struct Forwarded {
    values_left: usize,
    is_kept: bool,
}

impl Forwarded {
    /// `classify` says whether an option is kept, and how many values it has.
    fn keeps(&mut self, word: &[u8], classify: fn(&[u8]) -> (bool, usize)) -> bool {
        match self.values_left.checked_sub(1) {
            Some(left) => self.values_left = left,
            None => (self.is_kept, self.values_left) = classify(word),
        }
        self.is_kept
    }
}

fn for_compiler(flag: &[u8]) -> (bool, usize) {
    // Unlike the driver's options of these names, they take a file.
    let takes_file = "-MD -MMD -header-include-file -serialize-diagnostic-file";
    (!is_output(flag), value_count(flag) + usize::from(listed(takes_file, flag)))
}

fn for_assembler(flag: &[u8]) -> (bool, usize) {
    let takes_file = listed("-o -MD --MD", flag);
    let letters = flag.strip_prefix(b"-a").and_then(|rest| rest.split_str("=").next());
    let is_listing = letters.is_some_and(|it| it.iter().all(|byte| b"cdghilmns".contains(byte)));
    let is_kept = !takes_file && !is_listing && !has_prefix("-MD= --MD=", flag);
    (is_kept, usize::from(takes_file || listed("-I -defsym --defsym", flag)))
}

/// `flags` without those that would write a file, print a report, or choose what is made.
///
/// ```
/// let flags = ["-c", "-o", "a.o", "-Wp,-MMD,a.d,-DX", "-O2"].map(String::from);
/// assert_eq!(asmlens_driver::flags::without_outputs(&flags), ["-Wp,-DX", "-O2"]);
/// ```
pub fn without_outputs<W>(flags: &[W]) -> Vec<W>
where
    W: AsRef<[u8]> + Clone + From<String>,
{
    let (mut compiler, mut assembler) = (Forwarded::default(), Forwarded::default());
    let mut kept = Vec::new();
    for option in options(flags) {
        let (flag, value) = (option[0].as_ref(), option.get(1).map_or(&[][..], W::as_ref));
        let is_kept = match flag {
            [b'-', b'W', tool @ (b'p' | b'a'), b',', list @ ..] => {
                let mut parts: Vec<_> = list.split_str(",").collect();
                parts.retain(|part| match tool {
                    b'p' => compiler.keeps(part, for_compiler),
                    _ => assembler.keeps(part, for_assembler),
                });
                let rest = bstr::join(",", parts);
                if rest != list && !rest.is_empty() {
                    kept.push(format!("-W{},{}", char::from(*tool), rest.as_bstr()).into());
                }
                rest == list
            }
            b"-Xclang" | b"-Xpreprocessor" => compiler.keeps(value, for_compiler),
            b"-Xassembler" | b"--for-assembler" => assembler.keeps(value, for_assembler),
            _ if let Some(word) = flag.strip_prefix(b"-Xclang=") => {
                compiler.keeps(word, for_compiler)
            }
            _ if flag.starts_with(b"-Xarch_") => !is_output(value),
            _ => !is_output(flag),
        };
        if is_kept {
            kept.extend_from_slice(option);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flags::tests::words;

    #[test]
    fn nothing_that_writes_a_file_is_kept() {
        for (given, kept) in [
            ("-c -o a.o -O2 -MD -MF a.d -MT a.o -Iinc", "-O2 -Iinc"),
            ("-oa.o -MFa.d -save-temps=obj -include -o", "-include -o"),
            ("-Wp,-MMD -Wp,a.d,-DX -m32", "-Wp,-DX -m32"),
            ("-Xpreprocessor -MD -Xpreprocessor a.d -g", "-g"),
            ("-Xclang -dependency-dot -Xclang a.dot -Xclang -fno-x", "-Xclang -fno-x"),
            ("-Xclang -include -Xclang -o.h", "-Xclang -include -Xclang -o.h"),
            ("-Wa,-adhln=a.lst,--MD,a.d,--defsym,A=1 -Xassembler -al", "-Wa,--defsym,A=1"),
            ("--output a.o --write-dependencies -dM -dynamic -Xarch_arm64 -MD", "-dynamic"),
        ] {
            assert_eq!(without_outputs(&words(given)), words(kept), "{given}");
        }
    }
}
