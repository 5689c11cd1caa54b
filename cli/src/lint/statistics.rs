//! `--statistics`: how many findings each rule and each file has.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use asmlens_lint::Severity;
use asmlens_project::{Problem, Results};

use crate::table::Table;

pub(crate) fn write(out: &mut impl Write, results: &Results) -> io::Result<()> {
    table(results, "RULE", |problem| problem.rule.name()).write(out, "")?;
    if !results.problems.is_empty() {
        writeln!(out)?;
    }
    table(results, "FILE", |problem| &problem.primary.site.file.name).write(out, "")
}

/// The counts for each `key`, the gravest first.
fn table(results: &Results, title: &str, key: fn(&Problem) -> &str) -> Table<4> {
    let mut counts = BTreeMap::<_, [usize; 3]>::new();
    for problem in &results.problems {
        let column = match problem.severity {
            Severity::Error => 0,
            Severity::Warning => 1,
            Severity::Note => 2,
        };
        counts.entry(key(problem)).or_default()[column] += 1;
    }
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|(_, counts)| Reverse(*counts));
    let mut table = Table::new(["ERRORS", "WARNINGS", "NOTES", title]);
    for (name, counts) in rows {
        let [errors, warnings, notes] = counts.map(|count| count.to_string());
        table.row([&errors, &warnings, &notes, name]);
    }
    table
}
