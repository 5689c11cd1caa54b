//! Between paths and `file:` URIs.

use std::path::{Path, PathBuf};

use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn to_path(uri: &Uri) -> Option<PathBuf> {
    let rest = uri.0.strip_prefix("file:")?;
    let path = rest.strip_prefix("//").map_or(rest, |it| it.trim_start_matches("localhost"));
    let bytes: Vec<_> = percent_decode_str(path).collect();
    #[cfg(unix)]
    let path = <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes);
    #[cfg(not(unix))]
    let path = String::from_utf8(bytes).ok()?.trim_start_matches('/').to_owned();
    Some(PathBuf::from(path)).filter(|path| path.is_absolute())
}

/// `path` is absolute.
pub(crate) fn from_path(path: &Path) -> Uri {
    #[cfg(not(unix))]
    let path = &PathBuf::from(format!(
        "/{}",
        path.to_string_lossy().trim_start_matches(r"\\?\").replace('\\', "/")
    ));
    Uri(format!("file://{}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED)))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn odd_names_go_there_and_back() {
        let path = Path::new("/a b/é#?%41.s");
        assert_eq!(from_path(path).0, "file:///a%20b/%C3%A9%23%3F%2541.s");
        assert_eq!(to_path(&from_path(path)).as_deref(), Some(path));
        assert_eq!(to_path(&"file://localhost/a.s".into()), Some("/a.s".into()));
        assert_eq!(to_path(&"file://elsewhere/a.s".into()), None);
    }
}
