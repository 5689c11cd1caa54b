//! `asmlens explain`: what a rule finds, with a faulty and a repaired example.

use std::io::{self, Write};

use asmlens_lint::{Documentation, Rule};
use asmlens_project::rule_named;

use crate::output;
use crate::status::{Result, Status};
use crate::table::Table;

const INTRODUCTION: &str = "\
# Rules

An error means that the build fails. A warning is a breach of the GCC manual or the Rust Reference.
Any rule may also give a note, which does not fail a run: the fault is only likely, or hangs on a
fact that asmlens lacks, such as an operand's type or a callee's convention. A path that never leaves
the block owes nothing. The examples are for x86-64 Linux; the rules hold on every target.

`asmlens explain RULE` prints one entry, and `asmlens explain --all` prints this page.
";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The rule, such as missing-clobber [default: list the rules]
    #[arg(value_parser = rule_named)]
    rule: Option<Rule>,

    /// Print the whole rule reference, as Markdown
    #[arg(long, conflicts_with = "rule")]
    all: bool,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let mut out = output::stdout();
    match arguments.rule {
        Some(rule) => write!(out, "# {}\n\n{}", rule.name(), rule.documentation())?,
        None if arguments.all => reference(&mut out)?,
        None => {
            let mut table = Table::new(["RULE", "SEVERITY", "FAULT"]);
            for rule in Rule::ALL.iter().map(|rule| rule.documentation()) {
                table.row([rule.name, rule.severity.name(), rule.summary]);
            }
            table.write(&mut out, "")?;
        }
    }
    out.flush()?;
    Ok(Status::Clean)
}

fn reference(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{INTRODUCTION}\n| Rule | Severity | The fault |\n| --- | --- | --- |")?;
    for Documentation { name, severity, summary, .. } in
        Rule::ALL.iter().map(|it| it.documentation())
    {
        writeln!(out, "| [`{name}`](#{name}) | {severity} | {summary} |")?;
    }
    Rule::ALL.iter().try_for_each(|rule| write!(out, "\n## {rule}\n\n{}", rule.documentation()))
}
