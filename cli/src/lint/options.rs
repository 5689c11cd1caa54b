//! The options that say what to check, and against which rules.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use asmlens_driver::flags;
use asmlens_lint::{Rule, Safety, Severity};
use asmlens_project::input::Kind;
use asmlens_project::{CargoOptions, Level, Options, rule_named};

use etcetera::BaseStrategy;

use crate::assembly::Which;

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// C, C++, Rust, assembly, bitcode or object files, or folders [default: the current project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    build: BuildArguments,

    /// The target to check for; may be repeated [default: the input's own, else this machine's]
    #[arg(long = "target", value_name = "TRIPLE")]
    targets: Vec<String>,

    /// Also check the C asm that `#if` hides from the database's build, or from --target
    #[arg(long)]
    all_configurations: bool,

    /// The assembler of C and assembly files [default: the build's own, else either]
    #[arg(long, value_name = "WHICH")]
    assembler: Option<Which>,

    /// Define an assembler symbol
    #[arg(long = "defsym", value_name = "NAME=NUMBER")]
    symbols: Vec<String>,

    /// Leave out the files that match a .gitignore-style pattern
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,

    /// Also check the asm in system headers
    #[arg(long)]
    system_headers: bool,

    /// Also check the project's dependencies
    #[arg(long)]
    dependencies: bool,

    /// How many files to check at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,

    /// Compile the files that have findings, and say which faults are live in this build
    #[arg(long, conflicts_with_all = ["fix", "diff", "write_baseline"])]
    confirm: bool,

    /// Preprocess every file anew, and keep nothing for the next run
    #[arg(long)]
    no_cache: bool,

    /// The configuration to use [default: the nearest asmlens.toml]
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    config: Option<PathBuf>,

    /// Use no asmlens.toml
    #[arg(long, conflicts_with = "config", help_heading = "Rules")]
    no_config: bool,

    /// Run only these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = rule_named, help_heading = "Rules")]
    select: Vec<Rule>,

    /// Turn these rules off
    #[arg(long, visible_alias = "ignore", value_name = "RULES", value_delimiter = ',', value_parser = rule_named, help_heading = "Rules")]
    allow: Vec<Rule>,

    /// Report these rules as warnings
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = rule_named, help_heading = "Rules")]
    warn: Vec<Rule>,

    /// Report these rules as errors
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = rule_named, help_heading = "Rules")]
    deny: Vec<Rule>,

    #[command(flatten)]
    cargo: CargoArguments,

    #[command(flatten)]
    pub(crate) fixes: FixArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Rust")]
#[group(id = "rust")]
struct CargoArguments {
    /// Lint the Cargo package or workspace around the current folder, as `cargo asmlens` does
    #[arg(long)]
    cargo: bool,

    /// Lint the package or workspace of this Cargo.toml
    #[arg(long, value_name = "FILE")]
    manifest_path: Option<PathBuf>,

    /// Lint every member of the workspace, also from inside one of them
    #[arg(long)]
    workspace: bool,

    /// Lint only this member of the workspace
    #[arg(long = "package", value_name = "NAME")]
    packages: Vec<String>,

    /// Check only the build with these features and the default ones [default: every feature, on
    /// and off]
    #[arg(short = 'F', long, value_name = "LIST")]
    features: Vec<String>,

    /// Check only the build with all features
    #[arg(long)]
    all_features: bool,

    /// Check only the build without the default features
    #[arg(long)]
    no_default_features: bool,

    /// Take a setting to be on, as rustc does [default: settings may be on or off]
    #[arg(long, value_name = "NAME[=VALUE]")]
    cfg: Vec<String>,

    /// The Cargo profile that --confirm builds [default: release]
    #[arg(long, value_name = "NAME", requires = "confirm")]
    profile: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Fixes")]
#[group(id = "fixes")]
pub(crate) struct FixArguments {
    /// Mend what can be mended safely, then report the rest
    #[arg(long, conflicts_with = "write_baseline")]
    pub(crate) fix: bool,

    /// Print what --fix would change, as a patch, and change nothing
    #[arg(long, conflicts_with = "format")]
    pub(crate) diff: bool,

    /// Include the fixes that guess at what was meant, or that no compile can verify
    #[arg(long)]
    unsafe_fixes: bool,
}

// Shared with `effects` and `server`. A doc comment would become the command's description.
#[derive(clap::Args)]
pub(crate) struct BuildArguments {
    /// A compile_commands.json, or its folder [default: the nearest, also in a build/]
    #[arg(short = 'p', long = "compile-commands", value_name = "DB")]
    database: Option<PathBuf>,

    /// Look for headers and `.include` files in FOLDER
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<String>,

    /// Define a preprocessor macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    macros: Vec<String>,

    /// Flags for the C compiler, such as -mno-red-zone
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    flags: Vec<String>,
}

impl BuildArguments {
    pub(crate) fn into_options(self) -> Options {
        let folders = self.include_folders.iter().map(|folder| format!("-I{folder}"));
        let macros = self.macros.iter().map(|definition| format!("-D{definition}"));
        let flags = folders.chain(macros).chain(self.flags).collect();
        Options { database: self.database, flags, ..Options::default() }
    }
}

impl Selection {
    /// Moves the files after `--` to the paths. Left as flags, they would mean the whole project.
    fn take_paths_from_flags(&mut self) {
        let words = std::mem::take(&mut self.build.flags);
        let is_flag = |word: &String| word.starts_with(['-', '@']) && !Path::new(word).is_file();
        // After a flag, a word may be the value of one that we do not know.
        let has_flags = words.iter().any(is_flag);
        let is_source = |word: &String| Kind::from_extension(word.as_ref()).is_some();
        for option in flags::options(&words) {
            match option {
                [word] if !is_flag(word) && (!has_flags || is_source(word)) => {
                    self.paths.push(word.into());
                }
                _ => self.build.flags.extend_from_slice(option),
            }
        }
    }

    pub(crate) fn into_options(mut self) -> Options {
        self.take_paths_from_flags();
        let symbols = self.symbols.iter().map(|definition| format!("-Wa,--defsym,{definition}"));
        self.build.flags.splice(..0, symbols);
        let levels = [
            (Rule::ALL.iter().copied().filter(|_| !self.select.is_empty()).collect(), Level::Off),
            (self.select, Level::On),
            (self.warn, Level::At(Severity::Warning)),
            (self.deny, Level::At(Severity::Error)),
            (self.allow, Level::Off),
        ];
        let rules = levels.iter().flat_map(|(rules, level)| rules.iter().map(|it| (*it, *level)));
        let FixArguments { fix, diff, unsafe_fixes } = self.fixes;
        Options {
            paths: self.paths,
            targets: self.targets,
            assembler: self.assembler.map(Which::flavor),
            all_configurations: self.all_configurations,
            exclude: self.exclude,
            system_headers: self.system_headers,
            dependencies: self.dependencies,
            jobs: self.jobs,
            confirm: self.confirm,
            cache: (!self.no_cache).then(cache_folder).flatten(),
            config: self.config,
            no_config: self.no_config,
            rules: rules.collect(),
            cargo: CargoOptions {
                enclosing: self.cargo.cargo,
                manifest_path: self.cargo.manifest_path,
                workspace: self.cargo.workspace,
                packages: self.cargo.packages,
                features: self.cargo.features,
                all_features: self.cargo.all_features,
                no_default_features: self.cargo.no_default_features,
                cfg: self.cargo.cfg,
                profile: self.cargo.profile,
            },
            fixes: (fix || diff).then_some(if unsafe_fixes {
                Safety::Unsafe
            } else {
                Safety::Safe
            }),
            ..self.build.into_options()
        }
    }
}

/// Our folder in the user's cache folder, if there is one.
fn cache_folder() -> Option<PathBuf> {
    let folder = etcetera::choose_base_strategy().ok()?.cache_dir();
    folder.is_absolute().then(|| folder.join("asmlens"))
}
