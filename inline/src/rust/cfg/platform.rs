//! The settings that follow from the target: what `rustc --print cfg` would say.

use asmlens_targets::mc::ByteOrder;
use asmlens_targets::{Arch, Os, Triple};

use super::Setting;

/// The CPUs that a crate's ports are checked for, the usual one of each `target_arch` first.
pub(super) fn cpus() -> impl Iterator<Item = &'static str> {
    Arch::ALL.iter().flat_map(|arch| arch.cpu().rust.variants).copied()
}

/// The rest of a triple, for the systems that are tried whether or not a condition names them.
const SYSTEMS: &[&str] = &[
    "unknown-linux-gnu",
    "unknown-none",
    "apple-darwin",
    "pc-windows-msvc",
    "pc-windows-gnu",
    "unknown-linux-musl",
    "unknown-linux-android",
    "unknown-freebsd",
    "unknown-uefi",
    "fortanix-unknown-sgx",
    "unknown-linux-gnux32",
];

const UNIX: &[&str] = &[
    "android",
    "cygwin",
    "dragonfly",
    "espidf",
    "freebsd",
    "fuchsia",
    "haiku",
    "hurd",
    "illumos",
    "linux",
    "netbsd",
    "nto",
    "nuttx",
    "openbsd",
    "redox",
    "solaris",
    "vxworks",
];
const APPLE: &[&str] = &["ios", "macos", "tvos", "visionos", "watchos"];
const VENDORS: &[&str] = &["apple", "fortanix", "pc", "unknown", "uwp", "w64", "win7"];
const ENVIRONMENTS: &[&str] = &["gnu", "msvc", "musl", "newlib", "ohos", "sgx", "uclibc"];

/// A target, as conditional compilation sees it.
#[derive(Clone, Debug)]
pub(in crate::rust) struct Platform {
    pub(in crate::rust) triple: Triple,
    pub(super) arch: &'static str,
    os: String,
    vendor: &'static str,
    environment: &'static str,
}

impl Platform {
    pub(super) fn new(triple: Triple) -> Self {
        let parts: Vec<_> = triple.as_str().split('-').collect();
        let system = &parts[1..];
        let mentioned = |names: &[&'static str]| {
            names.iter().copied().find(|name| system.iter().any(|part| part.starts_with(name)))
        };
        let arch = (triple.cpu().rust.arch)(&triple);
        let os = match triple.os() {
            Os::Darwin => mentioned(APPLE).unwrap_or("macos"),
            Os::Windows => mentioned(&["uefi", "cygwin"]).unwrap_or("windows"),
            Os::Linux => mentioned(&["android"]).unwrap_or("linux"),
            _ if system.contains(&"sgx") => "unknown",
            _ => {
                let names_os = |part: &&str| {
                    !VENDORS.contains(part) && !part.starts_with("eabi") && *part != "elf"
                };
                system.iter().copied().find(names_os).unwrap_or("none")
            }
        };
        let vendor = match os {
            "windows" => mentioned(&["uwp", "win7"]).unwrap_or("pc"),
            _ if triple.os() == Os::Darwin => "apple",
            _ => mentioned(&["fortanix"]).unwrap_or("unknown"),
        };
        let environment = mentioned(ENVIRONMENTS).or(mentioned(&["mingw"]).map(|_| "gnu"));
        Self { os: os.into(), arch, vendor, environment: environment.unwrap_or(""), triple }
    }

    /// The platforms with this CPU: the usual systems, then those named by `systems` and
    /// `environments`.
    pub(super) fn with_cpu(cpu: &str, systems: &[&str], environments: &[&str]) -> Vec<Self> {
        let vendor = |os: &&str| if APPLE.contains(os) { "apple" } else { "unknown" };
        let usual = SYSTEMS.iter().map(|system| (*system).to_owned());
        let named = systems.iter().map(|os| format!("{}-{os}", vendor(os)));
        let linux = environments.iter().map(|name| format!("unknown-linux-{name}"));
        let triple = |system: &str| format!("{cpu}-{system}").parse::<Triple>().ok();
        let existing = |system: String| {
            let guess = triple(&system)?;
            triple((guess.cpu().rust.system)(&guess, &system)?)
        };
        usual.chain(named).chain(linux).filter_map(existing).map(Self::new).collect()
    }

    /// Whether it is a rare 32-bit ABI of a 64-bit CPU, such as x32.
    pub(in crate::rust) fn has_narrow_pointers(&self) -> bool {
        let usual = self.triple.cpu().names.linux_triple.parse::<Triple>();
        usual.is_ok_and(|usual| self.triple.pointer_size() < usual.pointer_size())
    }

    pub(in crate::rust) fn cpu(&self) -> &str {
        self.triple.cpu_name()
    }

    fn family(&self) -> &'static str {
        match self.os.as_str() {
            "windows" => "windows",
            os if UNIX.contains(&os) || APPLE.contains(&os) => "unix",
            _ => "",
        }
    }

    /// Whether `setting` is on, if the CPU alone decides.
    pub(super) fn cpu_decides(&self, setting: &Setting) -> Option<bool> {
        let value = setting.value.as_deref()?;
        match &*setting.name {
            "target_arch" => Some(value == self.arch),
            "target_endian" => {
                Some((value == "big") == (self.triple.byte_order() == ByteOrder::Big))
            }
            "target_feature" if value == "thumb-mode" => Some(self.triple.is_thumb()),
            "target_feature" if value == "mclass" && !self.triple.is_thumb() => Some(false),
            _ => None,
        }
    }

    /// Whether `setting` is on, if the target decides.
    pub(super) fn decides(&self, setting: &Setting) -> Option<bool> {
        let name = &*setting.name;
        let Some(value) = setting.value.as_deref() else {
            return matches!(name, "unix" | "windows").then(|| self.family() == name);
        };
        match name {
            "target_os" => Some(value == self.os),
            "target_vendor" => Some(value == self.vendor),
            "target_env" => Some(value == self.environment),
            "target_family" => Some(value == self.family()),
            "target_pointer_width" => Some(value.parse() == Ok(self.triple.pointer_size() * 8)),
            _ => self.cpu_decides(setting),
        }
    }

    /// Whether `setting` is on unless a compiler flag says otherwise.
    pub(super) fn is_usually_on(&self, setting: &Setting) -> bool {
        let value = setting.value.as_deref().unwrap_or_default();
        let baseline = (self.triple.cpu().rust.baseline_features)(&self.triple);
        match &*setting.name {
            "target_feature" => baseline.contains(&value),
            "target_has_atomic" => value != "128",
            "target_abi" => !value.is_empty() && self.triple.as_str().ends_with(value),
            "panic" => value == "unwind",
            _ => false,
        }
    }
}
