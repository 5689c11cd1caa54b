//! Finding a compiler that can preprocess for a target.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use asmlens_driver::{Compilation, launcher, process};
use asmlens_targets::mc::Flavor;
use asmlens_targets::{Arch, Os, Triple};

use super::Language;

/// A GCC or clang that answered when asked for its version.
#[derive(Clone)]
pub(super) struct Compiler {
    program: PathBuf,
    /// As in `zig cc`.
    leading_arguments: Vec<String>,
    pub(super) is_clang: bool,
    /// Its default target.
    target: String,
}

/// Runs C preprocessors, and remembers the compilers that it has found.
#[derive(Default)]
pub struct Preprocessor {
    /// By program and leading arguments.
    probed: Mutex<BTreeMap<Command, Option<Compiler>>>,
    newest_clang: OnceLock<Option<Compiler>>,
}

type Command = (PathBuf, Vec<String>);

impl Compiler {
    fn ask(program: &Path, arguments: &[String]) -> Option<Self> {
        let mut command = std::process::Command::new(program);
        command.args(arguments).arg("-v").env("LC_ALL", "C");
        let output = process::output(&mut command, &[]).ok()?;
        let text = String::from_utf8_lossy(&output.stderr);
        Some(Self {
            program: program.to_owned(),
            leading_arguments: arguments.to_vec(),
            is_clang: !text.lines().any(|line| line.starts_with("gcc version")),
            target: text.lines().find_map(|line| line.strip_prefix("Target: "))?.trim().into(),
        })
    }

    pub(super) fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A run with no flags, in the current folder.
    pub(super) fn compilation(&self, language: Language) -> Compilation {
        Compilation {
            program: self.program.clone(),
            subcommand: self.leading_arguments.clone(),
            language: language.name().into(),
            ..Compilation::default()
        }
    }
}

/// A compiler, and how to aim it at the target.
pub(super) struct Choice {
    pub(super) compiler: Compiler,
    pub(super) flags: Vec<String>,
    pub(super) target: String,
    /// Whether the user's flags were meant for another compiler.
    pub(super) is_stand_in: bool,
    /// Whether the target's C library may well be missing.
    pub(super) is_cross: bool,
    pub(super) note: Option<String>,
}

impl Preprocessor {
    /// The compiler that `words` run, if they run one. Each is asked once.
    fn probe(&self, words: &[String], folder: Option<&Path>) -> Option<Compiler> {
        let (program, arguments) = launcher::skip(words).split_first()?;
        let mut program = PathBuf::from(program);
        if program.components().count() > 1 {
            program = std::path::absolute(folder.unwrap_or(Path::new(".")).join(program)).ok()?;
        }
        let mut probed = self.probed.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = probed.entry((program, arguments.to_vec()));
        entry.or_insert_with_key(|(program, arguments)| Compiler::ask(program, arguments)).clone()
    }

    fn named(&self, program: &str) -> Option<Compiler> {
        self.probe(&[program.into()], None)
    }

    /// `$CC` or `$CXX`, else the first of the usual names.
    pub(super) fn default_for(&self, language: Language) -> Result<Compiler, String> {
        let variable = if language == Language::Cxx { "CXX" } else { "CC" };
        if let Some(line) = env::var(variable).ok().filter(|line| !line.trim().is_empty()) {
            let words = shlex::split(&line).unwrap_or_default();
            return self.probe(&words, None).ok_or_else(|| {
                format!("${variable} is `{line}`, which runs neither GCC nor clang")
            });
        }
        let names = if language == Language::Cxx { ["c++", "g++"] } else { ["cc", "gcc"] };
        let found = names.into_iter().find_map(|it| self.named(it)).or_else(|| self.newest_clang());
        found.ok_or_else(|| "no C compiler was found to preprocess it".into())
    }

    /// The assembler behind the compiler that the user has named for `file`, by `words` or in the
    /// environment. A compiler that we chose says nothing about the build.
    pub(crate) fn assembler_of(
        &self,
        words: &[String],
        folder: &Path,
        file: &Path,
    ) -> Option<Flavor> {
        let is_cxx = Language::of_path(file) == Language::Cxx;
        let named = || shlex::split(&env::var(if is_cxx { "CXX" } else { "CC" }).ok()?);
        let words = if words.is_empty() { &named()? } else { words };
        let compiler = self.probe(words, Some(&Path::new(".").join(folder)))?;
        Some(if compiler.is_clang { Flavor::Llvm } else { Flavor::Gnu })
    }

    /// Distributions often install clang only as `clang-NN`.
    fn newest_clang(&self) -> Option<Compiler> {
        let versioned = || {
            let path = env::var_os("PATH")?;
            let files = env::split_paths(&path).filter_map(|dir| dir.read_dir().ok()).flatten();
            let versions = files.filter_map(|file| {
                file.ok()?.file_name().to_str()?.strip_prefix("clang-")?.parse::<u32>().ok()
            });
            self.named(&format!("clang-{}", versions.max()?))
        };
        self.newest_clang.get_or_init(|| self.named("clang").or_else(versioned)).clone()
    }

    /// The same compile by clang, if that is installed and is not its compiler already.
    pub(crate) fn by_clang(&self, own: &Compilation, target: &str) -> Option<Compilation> {
        let is_clang = self.named(own.program.to_str()?).is_none_or(|it| it.is_clang);
        let clang = (!is_clang).then(|| self.newest_clang())??;
        let mut flags = asmlens_driver::flags::portable(&own.flags);
        flags.push(format!("--target={}", llvm_spelling(target)));
        Some(Compilation { program: clang.program, subcommand: Vec::new(), flags, ..own.clone() })
    }

    /// The user's compiler if it can serve `target`; else the target's GCC, else clang, else the
    /// user's compiler with the target's macros.
    pub(super) fn choose(
        &self,
        preferred: &[String],
        folder: Option<&Path>,
        language: Language,
        target: Option<&str>,
    ) -> Result<Choice, String> {
        if preferred.is_empty() {
            return self.aim(self.default_for(language)?, target);
        }
        if let Some(compiler) = self.probe(preferred, folder) {
            return self.aim(compiler, target);
        }
        let name = preferred.join(" ");
        let implied = target_in_name(&name);
        let choice = self.aim(self.default_for(language)?, target.or(implied))?;
        let note =
            format!("`{name}` runs neither GCC nor clang; using `{}`", choice.compiler.name());
        Ok(Choice { is_stand_in: true, note: Some(note), ..choice })
    }

    fn aim(&self, compiler: Compiler, target: Option<&str>) -> Result<Choice, String> {
        let native = |compiler: Compiler| Choice {
            target: target.unwrap_or(&compiler.target).to_owned(),
            compiler,
            flags: Vec::new(),
            is_stand_in: false,
            is_cross: false,
            note: None,
        };
        let Some(target) = target.filter(|target| *target != compiler.target) else {
            return Ok(native(compiler));
        };
        let cross = |compiler, flags| Choice { flags, is_cross: true, ..native(compiler) };
        let for_clang = vec![format!("--target={}", llvm_spelling(target))];
        if compiler.is_clang {
            return Ok(cross(compiler, for_clang));
        }
        let triple = target.parse::<Triple>().ok();
        if let (Some(triple), Ok(own)) = (&triple, compiler.target.parse::<Triple>())
            && triple.os() == own.os()
        {
            if (own.arch(), own.pointer_size()) == (triple.arch(), triple.pointer_size())
                && own.byte_order() == triple.byte_order()
            {
                return Ok(native(compiler));
            }
            let reaches =
                |it: &&(&str, Arch)| own.with_arch(it.1).pointer_size() == triple.pointer_size();
            let mut options =
                own.cpu().c.retargeting_options.iter().filter(|it| it.1 == triple.arch());
            if let Some((option, _)) = options.find(reaches) {
                return Ok(cross(compiler, vec![(*option).into()]));
            }
        }
        let gnu = llvm_spelling(target).replace("-unknown-", "-").replace("-pc-", "-");
        if let Some(gcc) = [target, &gnu].iter().find_map(|t| self.named(&format!("{t}-gcc"))) {
            return Ok(cross(gcc, Vec::new()));
        }
        let (stand_in, flags) = match (self.newest_clang(), triple) {
            (Some(clang), _) => (clang, for_clang),
            (None, Some(triple)) => (compiler, predefined_macros(&triple)),
            (None, None) => return Err(format!("no compiler for `{target}` was found")),
        };
        let note = format!("there is no `{gnu}-gcc`; preprocessing with `{}`", stand_in.name());
        Ok(Choice { note: Some(note), is_stand_in: true, ..cross(stand_in, flags) })
    }
}

/// The triple in a name such as `/opt/bin/arm-none-eabi-gcc`.
fn target_in_name(program: &str) -> Option<&str> {
    let name = program.rsplit(['/', '\\', ' ']).next()?;
    let end = ["-gcc", "-g++", "-clang", "-cc", "-c++"].iter().find_map(|tool| name.find(tool))?;
    Some(&name[..end]).filter(|triple| triple.contains('-'))
}

/// Rust's triples put extensions in the CPU's name, which clang refuses.
fn llvm_spelling(target: &str) -> String {
    target.parse().map_or(target.into(), |triple: Triple| triple.llvm_spelling())
}

/// Flags that make the host's GCC take the branches that code takes for `target`.
fn predefined_macros(target: &Triple) -> Vec<String> {
    const SYSTEMS: &str = "__ELF__ __linux__ __linux linux __LP64__ _LP64 __SIZEOF_POINTER__";
    let macros = |triple: &Triple| (triple.cpu().c.macros)(triple);
    let (cpu, host) = (macros(target), Triple::host().map_or("", |host| macros(&host)));
    let system = match target.os() {
        Os::Darwin => "__APPLE__ __MACH__",
        Os::Windows => "_WIN32",
        Os::Linux => "__ELF__ __linux__",
        _ => "__ELF__",
    };
    let model = match (target.pointer_size(), target.os()) {
        (8, Os::Windows) => "__SIZEOF_POINTER__=8 _WIN64",
        (8, _) => "__SIZEOF_POINTER__=8 __LP64__",
        _ => "__SIZEOF_POINTER__=4",
    };
    let defined = [cpu, system, model].into_iter().flat_map(str::split_whitespace);
    let undefined = [host, SYSTEMS]
        .into_iter()
        .flat_map(str::split_whitespace)
        .map(|it| format!("-U{}", it.split_once('=').map_or(it, |it| it.0)));
    undefined.chain(defined.map(|name| format!("-D{name}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cross_compiler_names_its_target() {
        assert_eq!(target_in_name("/opt/x-y/arm-none-eabi-gcc-12"), Some("arm-none-eabi"));
        assert_eq!(target_in_name("ccache aarch64-linux-gnu-g++"), Some("aarch64-linux-gnu"));
        assert_eq!(target_in_name("musl-gcc"), None);
    }

    #[test]
    fn rust_triples_are_respelled_for_clang() {
        assert_eq!(llvm_spelling("riscv64gc-unknown-linux-gnu"), "riscv64-unknown-linux-gnu");
        assert_eq!(llvm_spelling("x86-64"), "x86_64");
    }
}
