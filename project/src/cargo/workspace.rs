//! Which packages a manifest stands for.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use asmlens_targets::mc::normalize_path;
use serde::Deserialize;
use toml::Value;

use super::manifest::{self, Manifest, read_toml};
use crate::input::real_path;
use crate::{At, Failure, Result};

/// `path` and the folders above it, each spelled from the current folder as `path` is.
pub(super) fn folders_up_from(path: &Path) -> impl Iterator<Item = PathBuf> {
    let depth =
        normalize_path(&std::env::current_dir().unwrap_or_default().join(path)).iter().count();
    std::iter::successors(Some(normalize_path(path)), |folder| {
        Some(normalize_path(&folder.join("..")))
    })
    .take(depth)
}

/// The folders at or above `path` that have a manifest, the nearest first.
pub(super) fn manifests_above(path: &Path) -> impl Iterator<Item = PathBuf> {
    folders_up_from(path).filter(|folder| folder.join(manifest::NAME).is_file())
}

/// The folder of the workspace that the package in `folder` belongs to; else `folder` itself.
pub(super) fn root(folder: &Path) -> PathBuf {
    let is_same = |other: &Path| real_path(other) == real_path(folder);
    let mut manifests = manifests_above(folder).filter_map(|above| Manifest::read(&above).ok());
    let Some(outer) = manifests.find(|manifest| manifest.workspace.is_some()) else {
        return folder.into();
    };
    let root = outer.folder.clone();
    let is_member = members(outer).iter().flatten().any(|member| is_same(&member.folder));
    if is_member { root } else { folder.into() }
}

/// The manifest's own package, and the other members if it has a `[workspace]`.
pub(super) fn members(root: Manifest) -> Vec<Result<Manifest>> {
    let Some(workspace) = &root.workspace else { return vec![Ok(root)] };
    let is_excluded = |folder: &Path| {
        let is_under = |path: &Path| folder.starts_with(normalize_path(&root.folder.join(path)));
        workspace.exclude.iter().any(|path| is_under(path))
            && !workspace.members.iter().any(|path| is_under(path.as_ref()))
    };
    // A dependency by path is a member too, if it lies in the workspace's folder.
    let path_dependencies = |of: &Manifest| {
        let folder = |(name, dependency): (&String, &Value)| {
            let (base, dependency) = match dependency.get("workspace") {
                Some(_) => (&root.folder, workspace.dependencies.get(name)?),
                None => (&of.folder, dependency),
            };
            let folder = normalize_path(&base.join(dependency.get("path")?.as_str()?));
            let inner = folder.strip_prefix(&root.folder).ok()?;
            (inner.is_relative() && !inner.starts_with("..")).then_some(folder)
        };
        of.dependencies().filter_map(folder).collect::<Vec<_>>()
    };

    let mut members = Vec::new();
    let mut pending = path_dependencies(&root);
    for pattern in &workspace.members {
        match expand(&root.folder, pattern) {
            Ok(folders) => pending.extend(folders),
            Err(failure) => members.push(Err(failure)),
        }
    }
    let mut seen = vec![root.folder.clone()];
    while let Some(folder) = pending.pop() {
        if !seen.contains(&folder) && !is_excluded(&folder) {
            let member = Manifest::read(&folder);
            pending.extend(member.iter().flat_map(path_dependencies));
            members.push(member);
            seen.push(folder);
        }
    }
    members.push(Ok(root));
    members.retain(|member| member.as_ref().map_or(true, |member| member.package.is_some()));
    members.sort_by_key(|member| member.as_ref().ok().map(|member| member.folder.clone()));
    members
}

/// The folders that an entry of `members` names.
fn expand(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    if !pattern.contains(['*', '?', '[']) {
        return Ok(vec![normalize_path(&root.join(pattern))]);
    }
    let whole = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(pattern);
    let matches = glob::glob(&whole.to_string_lossy()).map_err(|error| {
        Failure::at(root.join(manifest::NAME), format!("member `{pattern}`: {}", error.msg))
    })?;
    let packages = matches.flatten().filter(|folder| folder.join(manifest::NAME).is_file());
    Ok(packages.map(|folder| normalize_path(&folder)).collect())
}

/// The folders of the packages that the workspace depends on. Only Cargo can resolve these.
pub(super) fn dependencies(folder: &Path) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
        workspace_members: Vec<String>,
    }
    #[derive(Deserialize)]
    struct Package {
        id: String,
        manifest_path: PathBuf,
    }

    let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["metadata", "--format-version=1", "--all-features"])
        .current_dir(folder.join("."))
        .stderr(Stdio::inherit())
        .output()
        .at("cannot run `cargo metadata` to list the dependencies")?;
    if !output.status.success() {
        return Err(Failure::at(folder.join(manifest::NAME), "Cargo cannot list the dependencies"));
    }
    let Metadata { packages, workspace_members } =
        serde_json::from_slice(&output.stdout).at("the output of `cargo metadata`")?;
    let others = packages.iter().filter(|package| !workspace_members.contains(&package.id));
    Ok(others.filter_map(|package| Some(package.manifest_path.parent()?.to_owned())).collect())
}

/// The name of the target that `cargo build` would build for in `folder`, if not the host.
pub(super) fn build_target(folder: &Path) -> Option<String> {
    let configured = |path: PathBuf| {
        let configuration: toml::Table = read_toml(&path).ok()?;
        let target = configuration.get("build")?.get("target")?;
        Some(target.get(0).unwrap_or(target).as_str()?.to_owned())
    };
    let mut files = folders_up_from(folder)
        .flat_map(|folder| ["config", "config.toml"].map(|name| folder.join(".cargo").join(name)));
    let target = std::env::var("CARGO_BUILD_TARGET").ok().or_else(|| files.find_map(configured))?;
    // A custom target is a JSON file, which by custom is named after its CPU.
    let name = Path::new(target.strip_suffix(".json").unwrap_or(&target)).file_name()?;
    Some(name.to_str()?.to_owned())
}
