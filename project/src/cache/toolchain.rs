//! What a compiler does under some flags, whatever the file.
//!
//! Rather than list the variables, specs and configuration files that may matter, the compiler is
//! run on no input and says for itself: its version, its real options, its search path and its macros.

use std::path::PathBuf;
use std::{env, fs};

use asmlens_driver::{Compilation, flags};

use super::{Digest, digest};

/// Options under which the preprocessor's output depends on more than headers.
const OPAQUE: &str = "-include-pch -include-pth -fpch-preprocess -fmodule -fplugin -ivfsoverlay \
    -vfsoverlay -remap -wrapper -load";

/// Variables that a shell changes by itself.
const VOLATILE: &str = "_ OLDPWD SHLVL";

pub(super) struct Toolchain {
    pub(super) digest: Digest,
    /// Where it runs, as an absolute path.
    pub(super) folder: PathBuf,
    /// The folders in which it looks for headers.
    pub(super) search_path: Vec<PathBuf>,
}

/// The run that describes the compiler of `compilation`, unless its output must not be cached.
/// Outputs and macros are left out, since builds give each file its own.
pub(super) fn probe_for(compilation: &Compilation) -> Option<Compilation> {
    if compilation.flags.iter().any(|flag| flags::has_prefix(OPAQUE, flag)) {
        return None;
    }
    let without_outputs = flags::without_outputs(&compilation.flags);
    let options = flags::options(&without_outputs);
    let shared = options.filter(|option| !flags::has_prefix("-D -U -include -imacros", &option[0]));
    let flags = shared.flatten().cloned().collect();
    Some(Compilation { flags, source: PathBuf::new(), ..compilation.clone() })
}

impl Toolchain {
    pub(super) fn ask(probe: &Compilation) -> Option<Self> {
        let description = probe.describe().ok()?;
        let folder = std::path::absolute(std::path::Path::new(".").join(&probe.folder)).ok()?;
        let search_path: Vec<_> =
            description.search_path.iter().map(|it| folder.join(it)).collect();
        // Frameworks and header maps turn a name into a path by rules of their own.
        if search_path.iter().any(|it| !it.is_dir()) {
            return None;
        }
        let stamp = |path| fs::metadata(path).ok().map(|it| (it.len(), it.modified().ok()));
        let programs: Vec<_> = description.programs.iter().map(stamp).collect();
        // A wrapper may act on any variable, and only for some files.
        let mut variables: Vec<_> = env::vars_os().filter(|_| description.is_wrapper).collect();
        variables.retain(|(name, _)| !flags::listed(VOLATILE, name.as_encoded_bytes()));
        variables.sort();
        let digest = digest(&(&description.text, &folder, programs, variables));
        Some(Self { digest, folder, search_path })
    }
}
