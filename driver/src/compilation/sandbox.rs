//! Running a compiler so that it can write only in a temporary folder.
//!
//! The options that are known to write are dropped beforehand. This is for the rest: an option of a
//! newer compiler, or one that comes from a specs or configuration file.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use crate::flags::listed;
use crate::{launcher, process};

/// Variables that make GCC or clang write a file, or add options.
const OUTPUT_VARIABLES: &str = "DEPENDENCIES_OUTPUT SUNPRO_DEPENDENCIES GCC_COMPARE_DEBUG \
    CCC_OVERRIDE_OPTIONS CC_LOG_DIAGNOSTICS CC_PRINT_HEADERS CC_PRINT_HEADERS_FORMAT \
    CC_PRINT_INTERNAL_STAT CC_PRINT_OPTIONS CC_PRINT_PROC_STAT FORCE_CLANG_DIAGNOSTICS_CRASH";

/// Variables that say where a compiler keeps files of its own.
const FOLDER_VARIABLES: &str = "TMPDIR TMP TEMP CLANG_CRASH_DIAGNOSTICS_DIR \
    CLANG_MODULE_CACHE_PATH ZIG_LOCAL_CACHE_DIR";

pub(super) fn run(
    command: &mut Command,
    scratch: &Path,
    input: &[u8],
    supervisor: Option<&process::Supervisor>,
) -> io::Result<Output> {
    for name in OUTPUT_VARIABLES.split(' ') {
        command.env_remove(name);
    }
    command.envs(FOLDER_VARIABLES.split(' ').map(|name| (name, scratch)));
    // Callers look for words in the messages.
    command.env("LC_ALL", "C").env("CCACHE_DISABLE", "1");
    #[cfg(target_os = "linux")]
    if is_plain_compiler(command.get_program().as_ref()) {
        return linux::confined(scratch, || process::output_under(supervisor, command, input));
    }
    process::output_under(supervisor, command, input)
}

/// The file that running `program` starts, with links followed.
pub(super) fn locate(program: &Path) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&folders).find_map(|folder| folder.join(program).canonicalize().ok())
}

/// Whether `program` is GCC or clang itself. A wrapper may need to write its own cache or log.
pub(super) fn is_plain_compiler(program: &Path) -> bool {
    let Some(path) = locate(program) else { return false };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut magic = [0; 4];
    name.split('-').any(|part| listed("cc c++ gcc g++ clang clang++", part))
        && !launcher::is_cache(name.as_bytes())
        && fs::File::open(&path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}

#[cfg(target_os = "linux")]
mod linux {
    use std::path::Path;
    use std::{io, panic, thread};

    use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};

    /// Landlock restricts the calling thread for good, and each process that it starts. So `work`
    /// gets a thread of its own. A kernel without Landlock restricts nothing.
    pub(super) fn confined<T: Send>(
        scratch: &Path,
        work: impl FnOnce() -> io::Result<T> + Send,
    ) -> io::Result<T> {
        let restrict = || {
            let writes = AccessFs::from_write(ABI::V3);
            let allowed = path_beneath_rules([scratch, Path::new("/dev/null")], writes);
            Ruleset::default().handle_access(writes)?.create()?.add_rules(allowed)?.restrict_self()
        };
        let restricted = || restrict().map_err(io::Error::other).and_then(|_| work());
        let outcome = thread::scope(|scope| scope.spawn(restricted).join());
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}
