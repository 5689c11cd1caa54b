//! Columns of text, lined up for people.

use std::io::{self, Write};

use crate::terminal;

/// A cell wider than this pushes the rest of its row aside, instead of widening its column.
const MAX_COLUMN_WIDTH: usize = 48;

/// Rows under a header. A column that is empty in every row is left out.
pub(crate) struct Table<const COLUMNS: usize> {
    /// The cells, each ended by a line break, which none of them holds.
    cells: String,
    widths: [usize; COLUMNS],
    is_used: [bool; COLUMNS],
    is_empty: bool,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub(crate) fn new(header: [&str; COLUMNS]) -> Self {
        let (widths, is_used) = ([0; COLUMNS], [false; COLUMNS]);
        let mut table = Self { cells: String::new(), widths, is_used, is_empty: true };
        table.row(header);
        Self { is_used, is_empty: true, ..table }
    }

    /// Adds a row. Control characters in it are escaped.
    pub(crate) fn row(&mut self, cells: [&str; COLUMNS]) {
        for (column, cell) in cells.into_iter().enumerate() {
            if !cell.is_empty() {
                let cell = terminal::printable(cell.as_bytes());
                if let width @ ..=MAX_COLUMN_WIDTH = cell.chars().count() {
                    self.widths[column] = self.widths[column].max(width);
                }
                self.is_used[column] = true;
                self.cells += &cell;
            }
            self.cells.push('\n');
        }
        self.is_empty = false;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Writes the table with `indent` before each line; nothing, if it has no rows.
    pub(crate) fn write(&self, out: &mut impl Write, indent: &str) -> io::Result<()> {
        if self.is_empty {
            return Ok(());
        }
        let blanks = " ".repeat(MAX_COLUMN_WIDTH + 2);
        let mut line = String::new();
        for (cell, column) in self.cells.split_terminator('\n').zip((0..COLUMNS).cycle()) {
            if self.is_used[column] {
                line += cell;
                line += &blanks[..self.widths[column].saturating_sub(cell.chars().count()) + 2];
            }
            if column + 1 == COLUMNS {
                for part in [indent, line.trim_end(), "\n"] {
                    out.write_all(part.as_bytes())?;
                }
                line.clear();
            }
        }
        Ok(())
    }
}
