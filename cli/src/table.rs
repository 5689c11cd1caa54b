//! Columns of text, lined up for people.

use std::io::{self, Write};

use crate::terminal;

/// A cell wider than this pushes the rest of its row aside, instead of widening its column.
const MAX_COLUMN_WIDTH: usize = 48;

/// Rows under a header. A column that is empty in every row is left out.
pub(crate) struct Table<const COLUMNS: usize> {
    rows: Vec<[String; COLUMNS]>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub(crate) fn new(header: [&str; COLUMNS]) -> Self {
        Self { rows: vec![header.map(String::from)] }
    }

    /// Adds a row. Control characters in it are escaped.
    pub(crate) fn row(&mut self, cells: [&str; COLUMNS]) {
        self.rows.push(cells.map(|cell| terminal::printable(cell.as_bytes()).into_owned()));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }

    /// Writes the table with `indent` before each line; nothing, if it has no rows.
    pub(crate) fn write(&self, out: &mut impl Write, indent: &str) -> io::Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let width = |column: usize| {
            let widths = self.rows.iter().map(|row| row[column].chars().count());
            (column, widths.filter(|&width| width <= MAX_COLUMN_WIDTH).max().unwrap_or(0))
        };
        let is_used = |&column: &usize| self.rows[1..].iter().any(|row| !row[column].is_empty());
        let columns: Vec<_> = (0..COLUMNS).filter(is_used).map(width).collect();
        for row in &self.rows {
            let cells = columns.iter().map(|&(column, width)| format!("{:width$}  ", row[column]));
            writeln!(out, "{indent}{}", cells.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
