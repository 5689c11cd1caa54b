//! The JSON report of one link.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;

use asmlens_lto::Name;
use asmlens_lto::link::{Command, Link, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub(super) output: String,
    pub(super) hazards: Vec<Value>,
    pub(super) repairs: Vec<Value>,
    pub(super) warnings: Vec<Value>,
    pub(super) fallback: Option<String>,
    pub(super) differences: Vec<String>,
    pub(super) in_lto: Amount,
    pub(super) out_of_lto: Amount,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Amount {
    pub(super) inputs: usize,
    pub(super) bytes: usize,
}

impl Report {
    pub(crate) fn new(
        command: &Command,
        link: &Link<'_>,
        outcome: Option<&Outcome>,
        differences: &[String],
    ) -> Self {
        let text = |name: &Option<Name>| name.as_ref().map(Name::to_string);
        let is_verified = outcome.is_some_and(|outcome| outcome.is_verified);
        let hazards = link.hazards().iter().map(|it| {
            json!({
                "kind": it.kind.as_str(),
                "input": it.input,
                "function": text(&it.function),
                "asm": it.asm,
                "symbol": text(&it.symbol),
                "problem": it.problem,
                "advice": it.advice,
                "repairable": it.repaired,
                "repaired": it.repaired && is_verified,
            })
        });
        let repairs = link.repairs().iter().map(|it| {
            json!({
                "kind": it.kind.as_str(),
                "input": it.input,
                "symbol": text(&it.symbol),
                "flag": it.flag,
                "reason": it.reason,
            })
        });
        let warnings =
            link.warnings().iter().map(|it| json!({ "input": it.input, "cause": it.cause }));
        let [in_lto, out_of_lto] =
            link.amounts().map(|it| Amount { inputs: it.inputs, bytes: it.bytes });
        Self {
            output: command.output().display().to_string(),
            hazards: hazards.collect(),
            repairs: repairs.collect(),
            warnings: warnings.collect(),
            fallback: outcome.and_then(|it| Some(it.fallback.as_ref()?.0.as_str().into())),
            differences: differences.into(),
            in_lto,
            out_of_lto,
        }
    }
}

/// A file name that is the same each time that one output is linked, and no other's.
pub(crate) fn report_name(command: &Command) -> io::Result<String> {
    let (output, mut hasher) = (std::path::absolute(command.output())?, DefaultHasher::new());
    output.hash(&mut hasher);
    Ok(format!(
        "{:.100}-{:016x}.json",
        output.file_name().unwrap_or_default().to_string_lossy(),
        hasher.finish()
    ))
}
