//! An assembly file as one file-scope block, for `asmlens effects`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_inline::block::{
    Asm, Block, Kind, Language, Location, Origin, Place, Settings, Template,
};
use asmlens_targets::mc::{SourceMap, Span};

pub(crate) fn block(path: &Path, folder: &Path, text: &[u8], settings: &Settings) -> Option<Block> {
    let text = String::from_utf8_lossy(text).into_owned();
    let mut sources = SourceMap::default();
    let start = sources.add_file(&path.to_string_lossy(), text.clone(), None)?.span().start;
    let asm = Asm::new(
        Arc::new(settings.clone()),
        Language::C,
        Kind::FileScope,
        Template::verbatim(text),
    );
    Some(Block::new(asm, Lines { path: path.into(), folder: folder.into(), sources, start }))
}

/// Follows the preprocessor's line markers, if there are any.
#[derive(Debug)]
struct Lines {
    path: Arc<Path>,
    /// Where the preprocessor ran.
    folder: PathBuf,
    sources: SourceMap,
    start: u32,
}

impl Origin for Lines {
    fn locate(&self, place: &Place) -> Location {
        let offset = match place {
            Place::Template(range) => Some(self.start + range.start as u32),
            _ => None,
        };
        match offset.and_then(|start| self.sources.place(Span { start, end: start })) {
            Some(at) if *at.file == *self.path => {
                Location::new(self.path.clone(), at.line as u32, at.column as u32)
            }
            Some(at) => Location::new(self.folder.join(at.file), at.line as u32, at.column as u32),
            None => Location::new(self.path.clone(), 1, 1),
        }
    }
}
