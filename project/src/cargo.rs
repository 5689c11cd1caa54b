//! Cargo packages: which ones are meant, their crates, and their features.

mod manifest;
mod workspace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use asmlens_targets::Triple;
use asmlens_targets::mc::normalize_path;

use self::manifest::Manifest;
use crate::{Failure, Result};

/// Which packages and features are meant, as Cargo's options of the same names say.
#[derive(Clone, Debug, Default)]
pub struct CargoOptions {
    /// Whether to check the package or workspace around the current folder.
    pub enclosing: bool,
    /// The `Cargo.toml` to check.
    pub manifest_path: Option<PathBuf>,
    /// Whether to check every member of the workspace.
    pub workspace: bool,
    /// The only members to check.
    pub packages: Vec<String>,
    /// Lists of features to turn on. With no word on features, each is taken both ways.
    pub features: Vec<String>,
    /// Whether all features are on.
    pub all_features: bool,
    /// Whether the default features are off.
    pub no_default_features: bool,
    /// Settings that are on: `NAME` or `NAME=VALUE`.
    pub cfg: Vec<String>,
    /// The profile that findings are confirmed in, in place of `release`.
    pub profile: Option<String>,
}

/// What the Rust front end needs to know of a package. The default suits files that are in none.
#[derive(Debug, Default)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) manifest: PathBuf,
    /// The root file of each crate, the library's first.
    pub(crate) roots: Vec<PathBuf>,
    pub(crate) features: BTreeMap<String, Vec<String>>,
    /// `None` leaves every feature open.
    pub(crate) enabled_features: Option<Vec<String>>,
    /// What Cargo sets for `env!`.
    pub(crate) environment: BTreeMap<String, String>,
    /// The target that it is most likely built for.
    pub(crate) likely_target: Option<Triple>,
    /// Where rustc runs.
    pub(crate) build_folder: Option<PathBuf>,
}

/// The folder of `path`, if that is a manifest.
pub(crate) fn folder_of_manifest(path: &Path) -> Option<&Path> {
    path.parent().filter(|_| path.ends_with(manifest::NAME))
}

pub(crate) fn has_manifest(folder: &Path) -> bool {
    folder.join(manifest::NAME).is_file()
}

/// The nearest folder at or above `path` that has a manifest.
pub(crate) fn folder_around(path: &Path) -> Option<PathBuf> {
    workspace::manifests_above(path).next()
}

impl CargoOptions {
    /// The same choice, as arguments of `cargo build`.
    pub(crate) fn build_arguments(&self) -> Vec<String> {
        let switches = [
            (self.workspace, "--workspace"),
            (self.all_features, "--all-features"),
            (self.no_default_features, "--no-default-features"),
        ];
        let profile = format!("--profile={}", self.profile.as_deref().unwrap_or("release"));
        let switches = switches.into_iter().filter(|it| it.0).map(|it| it.1.into());
        let packages = self.packages.iter().map(|name| format!("--package={name}"));
        let features = self.features.iter().map(|list| format!("--features={list}"));
        [profile].into_iter().chain(switches).chain(packages).chain(features).collect()
    }

    /// The folder of the manifest that the options ask for, if they ask for one.
    pub(crate) fn requested_folder(&self) -> Result<Option<PathBuf>> {
        match &self.manifest_path {
            Some(path) if let Some(folder) = folder_of_manifest(path) => Ok(Some(folder.into())),
            Some(path) => Err(Failure::at(path, "`--manifest-path` must name a Cargo.toml")),
            None if self.enclosing || self.is_wider() => {
                let missing = || Failure::new("no Cargo.toml in this folder or any above it");
                folder_around(Path::new("")).ok_or_else(missing).map(Some)
            }
            None => Ok(None),
        }
    }

    /// The folder that holds all that is asked for, given that of the manifest.
    pub(crate) fn top_folder(&self, folder: &Path) -> PathBuf {
        if self.is_wider() { workspace::root(&normalize_path(folder)) } else { folder.into() }
    }

    /// Whether packages are chosen from the whole workspace.
    fn is_wider(&self) -> bool {
        self.workspace || !self.packages.is_empty()
    }

    /// The chosen packages of the manifest in `folder`. A broken one does not hide the others.
    pub(crate) fn packages(
        &self,
        folder: &Path,
        with_dependencies: bool,
    ) -> Result<Vec<Result<Package>>> {
        let folder = normalize_path(folder);
        let root = workspace::root(&folder);
        let is_wider = self.is_wider();
        let mut members =
            workspace::members(Manifest::read(if is_wider { &root } else { &folder })?);
        if !self.packages.is_empty() {
            let names: Vec<_> = members.iter().flatten().map(Manifest::name).collect();
            if let Some(unknown) = self.packages.iter().find(|name| !names.contains(&name.as_str()))
            {
                return Err(Failure::new(format!("the workspace has no package `{unknown}`"))
                    .with_help(format!("its packages are: {}", names.join(", "))));
            }
            let is_chosen =
                |member: &Manifest| self.packages.iter().any(|name| name == member.name());
            members.retain(|member| member.as_ref().is_ok_and(is_chosen));
        }
        let is_known = |feature: &&str| {
            members.iter().flatten().any(|member| member.feature(feature).is_some())
        };
        if let Some(unknown) = self.named_features().find(|feature| !is_known(feature)) {
            return Err(Failure::new(format!("no selected package has the feature `{unknown}`")));
        }
        let mut packages: Vec<_> =
            members.into_iter().map(|member| Ok(self.describe(&member?, &root))).collect();
        if with_dependencies {
            packages.extend(workspace::dependencies(&folder)?.iter().map(|folder| {
                let manifest = Manifest::read(folder)?;
                let roots = manifest.library().into_iter().collect();
                Ok(Package { roots, enabled_features: None, ..self.describe(&manifest, folder) })
            }));
        }
        Ok(packages)
    }

    /// Whether `--package` names `package`.
    pub(crate) fn is_chosen(&self, package: &Package) -> bool {
        self.packages.contains(&package.name)
    }

    /// The folder that holds all that was asked for, unless single packages were.
    pub(crate) fn whole_folder(&self, folder: &Path) -> Option<PathBuf> {
        let top = || {
            if self.workspace { workspace::root(&normalize_path(folder)) } else { folder.into() }
        };
        self.packages.is_empty().then(top)
    }

    /// The package in `folder`, whichever are chosen.
    pub(crate) fn package(&self, folder: &Path) -> Result<Package> {
        Ok(self.describe(&Manifest::read(folder)?, &workspace::root(folder)))
    }

    /// What stands in for the package of files that have none.
    pub(crate) fn no_package(&self) -> Package {
        let named = || self.named_features().map(str::to_owned).collect();
        let are_fixed = self.no_default_features || !self.features.is_empty();
        Package { enabled_features: are_fixed.then(named), ..Package::default() }
    }

    /// The names and values of `--cfg`.
    pub(crate) fn settings(&self) -> Vec<(String, Option<String>)> {
        let split = |setting: &String| match setting.split_once('=') {
            Some((name, value)) => {
                (name.trim().into(), Some(value.trim().trim_matches('"').into()))
            }
            None => (setting.clone(), None),
        };
        self.cfg.iter().map(split).collect()
    }

    fn named_features(&self) -> impl Iterator<Item = &str> {
        self.features.iter().flat_map(|list| list.split([',', ' '])).filter(|name| !name.is_empty())
    }

    fn describe(&self, manifest: &Manifest, workspace_root: &Path) -> Package {
        let features = manifest.features();
        let enabled_features = if self.all_features {
            Some(features.keys().cloned().collect())
        } else if self.no_default_features || !self.features.is_empty() {
            let named = self.named_features().filter_map(|name| manifest.feature(name));
            let default = (!self.no_default_features).then_some("default");
            Some(named.chain(default).map(str::to_owned).collect())
        } else {
            None
        };
        let configured = workspace::build_target(&manifest.folder);
        let likely_target = configured.as_deref().or(manifest.documented_target());
        Package {
            name: manifest.name().into(),
            manifest: manifest.folder.join(manifest::NAME),
            roots: manifest.crate_roots(),
            features,
            enabled_features,
            environment: manifest.environment(workspace_root),
            likely_target: likely_target.and_then(|name| name.parse().ok()),
            build_folder: Some(workspace_root.into()),
        }
    }
}
