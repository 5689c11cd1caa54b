//! What is kept of each finding for later, since keeping its block would keep its whole unit.

use std::collections::HashMap;
use std::sync::Arc;

use asmlens_inline::block::{Block, Edit, Settings};
use asmlens_lint::confirm::{Fault, Statements};
use asmlens_lint::{Report, Severity};

use super::Maker;
use crate::discovery::{Standing, Task};
use crate::{Fix, Session, SourceRange};

pub(super) const NOT_PLACED: &str =
    "it is not about a block that a compiler places among its own code";

/// One occurrence of a problem.
#[derive(Clone)]
pub(crate) enum Lead {
    Suspect(Arc<Suspect>),
    /// It may be in the build, and cannot be examined for this reason.
    Unknown(String),
    /// It is in another build.
    Elsewhere(String),
}

pub(crate) struct Suspect {
    pub(super) unit: Arc<Unit>,
    pub(super) fault: Fault,
    /// The changes that mend it, and the other faults of its block; none if they cannot be spelled.
    pub(super) edits: Vec<(SourceRange, String)>,
}

/// A translation unit, or one port of a crate.
pub(super) struct Unit {
    pub(super) maker: Arc<Maker>,
    pub(super) statements: Statements,
    pub(super) settings: Arc<Settings>,
    /// Whether the assembler may refuse some of it.
    pub(super) has_errors: bool,
}

/// One for each finding, if findings are to be confirmed.
pub(crate) fn leads(
    session: &Session<'_>,
    task: &Task,
    report: &Report,
    blocks: &[Block],
    maker: Option<&Arc<Maker>>,
) -> Vec<Lead> {
    if !session.options.confirm || report.findings.is_empty() {
        return Vec::new();
    }
    let all = |lead: Lead| vec![lead; report.findings.len()];
    let maker = match (maker.filter(|_| !blocks.is_empty()), &task.configuration, task.standing) {
        (None, ..) => return all(Lead::Unknown(NOT_PLACED.into())),
        (_, Some(options), _) => {
            return all(Lead::Elsewhere(format!("only a build with `{options}` has it")));
        }
        (_, _, Standing::Outside | Standing::Fragment) => {
            return all(Lead::Elsewhere("this build does not compile the file".into()));
        }
        (Some(maker), ..) => maker,
    };
    let compiler = match &maker.compiler {
        Ok(compiler) => compiler,
        Err(why) => return all(Lead::Unknown(why.clone())),
    };
    let Some(settings) =
        blocks.iter().map(|it| &it.asm.settings).find(|it| compiler.builds_for(&it.target))
    else {
        return all(other_port(&blocks[0]));
    };
    let (mut statements, faults) = session.linter.suspects(blocks, report, &maker.unseen);
    statements.has_other_conventions = maker.has_other_conventions;
    let has_errors = report.findings.iter().any(|it| it.severity == Severity::Error);
    let unit =
        Arc::new(Unit { maker: maker.clone(), statements, settings: settings.clone(), has_errors });

    let mut requests = HashMap::<_, Vec<Edit>>::new();
    for (finding, fault) in report.findings.iter().zip(&faults) {
        let request = requests.entry(finding.block).or_default();
        for edit in fault.iter().flat_map(|it| &it.edits) {
            request.extend((!request.contains(edit)).then(|| edit.clone()));
        }
    }
    let mut known = HashMap::new();
    let leads = report.findings.iter().zip(faults).map(|(finding, fault)| {
        let Some((index, fault)) = finding.block.zip(fault) else {
            return Lead::Unknown(NOT_PLACED.into());
        };
        let block = &blocks[index];
        if !compiler.builds_for(&block.asm.settings.target) {
            return other_port(block);
        }
        let suspect = known.entry(fault.key()).or_insert_with(|| {
            let spell = |edits: &[Edit]| {
                Fix::spell(&session.sources, block, edits).filter(|_| !fault.edits.is_empty())
            };
            let edits = spell(&requests[&finding.block])
                .or_else(|| spell(&fault.edits))
                .unwrap_or_default();
            Arc::new(Suspect { unit: unit.clone(), fault, edits })
        });
        Lead::Suspect(suspect.clone())
    });
    leads.collect()
}

fn other_port(block: &Block) -> Lead {
    Lead::Elsewhere(format!(
        "it is for another target, such as `--target {}`",
        block.asm.settings.target.as_str()
    ))
}
