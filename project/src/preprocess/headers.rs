//! Headers that stand in for a cross target's missing C library.

use std::path::Path;
use std::{fmt, fs, io};

use asmlens_driver::process::Scratch;

use super::{Language, Preprocessor};

/// The files in which glibc ties itself to one CPU, rewritten to follow the target.
const SHIMS: [(&str, &str); 2] = [
    ("gnu/stubs.h", ""),
    (
        "bits/wordsize.h",
        "#ifndef __WORDSIZE\n#define __WORDSIZE (__SIZEOF_POINTER__ * 8)\n#endif\n",
    ),
];

#[derive(Clone, Copy)]
pub(super) enum StandIn {
    /// The compiler's own `<stdint.h>`, `<stddef.h>` and the like.
    Freestanding,
    Host,
}

/// Flags that select the headers, valid for as long as this lives.
pub(super) struct Headers {
    pub(super) flags: Vec<String>,
    pub(super) shims: Option<Scratch>,
}

impl StandIn {
    /// The most faithful first.
    pub(super) const IN_ORDER: [Self; 2] = [Self::Freestanding, Self::Host];

    pub(super) fn prepare(
        self,
        preprocessor: &Preprocessor,
        language: Language,
    ) -> io::Result<Headers> {
        if let Self::Freestanding = self {
            return Ok(Headers { flags: vec!["-ffreestanding".into()], shims: None });
        }
        let shims = Scratch::new()?;
        for (name, text) in SHIMS {
            let path = shims.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
            fs::write(path, text)?;
        }
        let mut flags = vec!["-isystem".into(), shims.path().display().to_string()];
        flags.extend(
            host_folders(preprocessor, language)
                .into_iter()
                .flat_map(|dir| ["-idirafter".into(), dir]),
        );
        Ok(Headers { flags, shims: Some(shims) })
    }
}

impl fmt::Display for StandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Freestanding => "the compiler's freestanding headers",
            Self::Host => "this machine's headers",
        })
    }
}

/// Where the host's compiler looks for `<headers>`.
fn host_folders(preprocessor: &Preprocessor, language: Language) -> Vec<String> {
    let compiler = preprocessor.default_for(language).ok();
    let output =
        compiler.and_then(|it| it.compilation(language).preprocess(&["-v"], Some(&[])).ok());
    let text = output.map(|output| String::from_utf8_lossy(&output.stderr).into_owned());
    let lines = text.iter().flat_map(|text| text.lines());
    let list = lines.skip_while(|line| !line.starts_with("#include <...>")).skip(1);
    list.map_while(|line| line.strip_prefix(' ')).map(String::from).collect()
}
