//! Whether a file that a search found may name the commands that we run.
//!
//! Anyone can leave an `asmlens.toml` or a `compile_commands.json` in `/tmp`, above other users'
//! checkouts.

use std::path::{Path, PathBuf};

/// Fails with a warning if the file `name` in `folder`, or a link on the way to it, belongs to
/// someone who is neither the user, nor root, nor the owner of all the `checked` paths.
#[cfg(unix)]
pub(crate) fn check(folder: &Path, name: &Path, checked: &[PathBuf]) -> Result<(), String> {
    use std::os::unix::fs::MetadataExt;

    let owns = |user, path: &PathBuf| path.metadata().is_ok_and(|file| file.uid() == user);
    let is_stranger = |&user: &u32| {
        user != 0
            && user != rustix::process::geteuid().as_raw()
            && !checked.iter().all(|path| owns(user, path))
    };
    let steps = name.ancestors().take(name.iter().count()).map(|step| folder.join(step));
    let files = steps.flat_map(|step| [step.symlink_metadata(), step.metadata()]).flatten();
    files.map(|file| file.uid()).find(is_stranger).map_or(Ok(()), |user| {
        let path = folder.join(name);
        let path = path.display();
        Err(format!("{path}: passed over, as it belongs to user {user}; name it to have it used"))
    })
}

#[cfg(not(unix))]
pub(crate) fn check(_: &Path, _: &Path, _: &[PathBuf]) -> Result<(), String> {
    Ok(())
}
