//! Where `-lNAME` leads.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;

use super::command::{Command, Linker, Tool};
use super::host::{self, Host};

/// Libraries of the compiler's own, in folders that only it knows. They are never LTO code, so
/// they are not worth starting it for.
const RUNTIMES: [&str; 12] = [
    "atomic", "c++", "c++abi", "gcc", "gcc_eh", "gcc_s", "gcov", "gfortran", "gomp", "quadmath",
    "stdc++", "System",
];

pub(super) struct LibraryPath<'a> {
    command: &'a Command,
    host: &'a dyn Host,
    /// `-L`, and `SEARCH_DIR` in scripts.
    folders: Vec<PathBuf>,
    usual: OnceCell<Vec<PathBuf>>,
    drivers_own: OnceCell<Vec<PathBuf>>,
    /// That of the first ELF input. Linkers skip a library that has another.
    pub(super) machine: Option<[u8; 3]>,
}

/// The class and `e_machine` of an ELF file, or of an archive's first member.
pub(super) fn machine(bytes: &[u8]) -> Option<[u8; 3]> {
    let member = || ArchiveFile::parse(bytes).ok()?.members().next()?.ok()?.data(bytes).ok();
    let header = member().unwrap_or(bytes).first_chunk::<20>()?;
    header.starts_with(b"\x7fELF").then_some([header[4], header[18], header[19]])
}

impl<'a> LibraryPath<'a> {
    pub(super) fn new(command: &'a Command, host: &'a dyn Host) -> Self {
        let (folders, usual, drivers_own) = Default::default();
        let mut search = Self { command, host, folders, usual, drivers_own, machine: None };
        command.options.library_folders.iter().for_each(|folder| search.add_folder(folder));
        search
    }

    pub(super) fn add_folder(&mut self, folder: &Path) {
        let text = host::bytes(folder);
        let rooted = text.strip_prefix(b"=").or(text.strip_prefix(b"$SYSROOT"));
        self.folders.push(rooted.map_or(folder.into(), |rest| self.in_sysroot(&host::path(rest))));
    }

    pub(super) fn is_runtime(name: &[u8]) -> bool {
        RUNTIMES.iter().any(|runtime| runtime.as_bytes() == name)
    }

    pub(super) fn library(&self, name: &[u8], only_static: bool) -> Option<PathBuf> {
        let endings: &[&str] = match self.command.options.linker {
            _ if only_static => &[".a"],
            Linker::Darwin => &[".tbd", ".dylib", ".so", ".a"],
            _ => &[".so", ".dll.a", ".a"],
        };
        if self.command.options.linker == Linker::Coff {
            return self.find(&self.folders, &[host::path(name).with_added_extension("lib")]);
        }
        let file = |ending: &&str| host::path(&[b"lib", name, ending.as_bytes()].concat());
        let files = match name.strip_prefix(b":") {
            Some(exact) => vec![host::path(exact)],
            None => endings.iter().map(file).collect(),
        };
        let found = self.find(&self.folders, &files).or_else(|| self.find(self.usual(), &files));
        found.or_else(|| self.find(if Self::is_runtime(name) { &[] } else { self.own() }, &files))
    }

    /// A file in the system's own folders.
    pub(super) fn usual_library(&self, file: &str) -> Option<PathBuf> {
        self.find(self.usual(), &[file.into()])
    }

    /// A static library that the driver adds by itself.
    pub(super) fn drivers_library(&self, file: &str) -> Option<PathBuf> {
        self.find(self.own(), &[file.into()])
    }

    /// A framework may be a static one. Those of the system are not sought.
    pub(super) fn framework(&self, name: &[u8]) -> Option<PathBuf> {
        let file = host::path(&[name, b".framework/", name].concat());
        self.find(&self.command.options.framework_folders, &[file])
    }

    /// A file that the script at `script` names, or that `-T` names.
    pub(super) fn file(&self, name: &Path, script: Option<&Path>) -> Option<PathBuf> {
        let near = match name.is_absolute() {
            true => self.in_sysroot(name),
            false => script.map_or(name.into(), |script| script.with_file_name(name)),
        };
        let files = [name.to_owned()];
        [near, name.into()].into_iter().find(|path| self.host.is_file(path)).or_else(|| {
            self.find(&self.folders, &files).or_else(|| self.find(self.usual(), &files))
        })
    }

    fn find(&self, folders: &[PathBuf], files: &[PathBuf]) -> Option<PathBuf> {
        let mut paths = folders.iter().flat_map(|folder| files.iter().map(|f| folder.join(f)));
        let fits = |path: &Path| {
            let theirs = || machine(self.host.read(path).ok()?);
            self.machine.is_none_or(|ours| theirs().is_none_or(|theirs| theirs == ours))
        };
        paths.find(|path| self.host.is_file(path) && fits(path))
    }

    fn in_sysroot(&self, path: &Path) -> PathBuf {
        let sysroot = self.command.options.sysroot.as_deref().unwrap_or(Path::new("/"));
        sysroot.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// The folders that a toolchain for this machine searches. Knowing them saves asking it.
    fn usual(&self) -> &[PathBuf] {
        self.usual.get_or_init(|| {
            let (options, cpu) = (&self.command.options, std::env::consts::ARCH);
            let name = Path::new(self.command.tool_word()).file_name().unwrap_or_default();
            let name = name.to_string_lossy();
            let prefix = (name.matches('-').count() >= 2).then_some(&*name);
            let other_cpu =
                options.target.as_deref().or(prefix).is_some_and(|t| !t.starts_with(cpu));
            let narrow = self.command.has_option("-m32 -mx32");
            if (other_cpu && options.sysroot.is_none()) || narrow {
                return Vec::new();
            }
            let multiarch = format!("/usr/lib/{cpu}-linux-gnu");
            let system = [&multiarch, "/usr/lib64", "/lib64", "/usr/lib", "/lib"];
            let variable = self.host.variable("LIBRARY_PATH").unwrap_or_default();
            let users = std::env::split_paths(&variable).filter(|f| !f.as_os_str().is_empty());
            let system = system.iter().map(|folder| self.in_sysroot(folder.as_ref()));
            users.chain(system).chain([self.in_sysroot("/usr/local/lib".as_ref())]).collect()
        })
    }

    /// The folders that the driver says it searches.
    fn own(&self) -> &[PathBuf] {
        self.drivers_own.get_or_init(|| {
            if !matches!(self.command.tool, Tool::Driver(_)) {
                return Vec::new();
            }
            let mut words = self.command.program.clone();
            words.extend(self.command.own_options().flatten().map(|word| host::word(&word.text)));
            words.push("-print-search-dirs".into());
            let said = host::run(self.host, &words, None).map(|o| o.stdout).unwrap_or_default();
            let mut lines = said.split(|&byte| byte == b'\n');
            let list =
                lines.find_map(|line| line.strip_prefix(b"libraries: =")).unwrap_or_default();
            std::env::split_paths(&host::word(list)).collect()
        })
    }
}
