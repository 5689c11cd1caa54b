//! The line table that `.file` and `.loc` build.

use std::collections::BTreeMap;

use crate::{FileEntry, LineEntry, SectionId, Span, Symbol};

/// Which source line each stretch of code comes from.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LineTable {
    /// The source files, by number.
    pub files: BTreeMap<u32, SourceFile>,
    /// The rows, in the order of the input.
    pub rows: Vec<LineRow>,
}

/// A file of a [`LineTable`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its directory. A relative one starts from the compiler's, which is that of file 0.
    pub directory: Vec<u8>,
    /// Its name, without any directory.
    pub name: Vec<u8>,
}

/// A row of a [`LineTable`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LineRow {
    /// Where the code is.
    pub section: SectionId,
    /// The last label before it that is not private.
    pub function: Option<Symbol>,
    /// How many instructions lie between that label and the row.
    pub instruction: usize,
    /// A key of [`LineTable::files`].
    pub file: u32,
    /// The line; 0 if the code belongs to none.
    pub line: u32,
    /// The column; 0 if it is not known.
    pub column: u32,
    /// Whether this is a good place for a breakpoint.
    pub is_statement: bool,
    /// Whether the function's prologue ends here.
    pub prologue_end: bool,
    /// Tells apart the blocks of one line.
    pub discriminator: u32,
    /// The `.loc` directive.
    pub span: Span,
}

impl LineTable {
    pub(super) fn add_file(&mut self, entry: &FileEntry) {
        let Some(number) = entry.number else { return };
        let path = match entry.directory.as_deref() {
            Some(directory @ [_, ..]) if !entry.name.starts_with(b"/") => {
                [directory, b"/", &entry.name].concat()
            }
            _ => entry.name.clone(),
        };
        let slash = memchr::memrchr(b'/', &path);
        let directory = slash.map_or(Vec::new(), |slash| path[..slash.max(1)].to_vec());
        let name = path[slash.map_or(0, |slash| slash + 1)..].to_vec();
        self.files.insert(number, SourceFile { directory, name });
    }

    pub(super) fn push(
        &mut self,
        entry: &LineEntry,
        section: SectionId,
        function: Option<Symbol>,
        instruction: usize,
        span: Span,
    ) {
        let was_statement = self.rows.last().is_none_or(|row| row.is_statement);
        self.rows.push(LineRow {
            section,
            function,
            instruction,
            file: entry.file,
            line: entry.line,
            column: entry.column.unwrap_or(0),
            is_statement: entry.is_statement.unwrap_or(was_statement),
            prologue_end: entry.prologue_end,
            discriminator: entry.discriminator,
            span,
        });
    }
}
