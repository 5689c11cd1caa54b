//! Problems as a SARIF 2.1.0 log, for code-scanning services and editors.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use asmlens_lint::{Documentation, Rule, Safety};
use asmlens_project::input::real_path;
use asmlens_project::{Fix, Problem, Results, SourceRange};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::output;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// The name that relative paths give to the folder of the run.
const BASE: &str = "%SRCROOT%";

#[derive(Serialize)]
struct Document<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    runs: [Run<'a>; 1],
    version: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    column_kind: &'static str,
    invocations: [Value; 1],
    original_uri_base_ids: Value,
    #[serde(serialize_with = "one_at_a_time")]
    results: (&'a Log, &'a [Problem]),
    tool: Value,
}

/// As a [`Value`], a result takes some 30 KB.
fn one_at_a_time<S: Serializer>(
    (log, problems): &(&Log, &[Problem]),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(problems.iter().map(|problem| log.result(problem)))
}

pub(super) fn write(out: &mut impl Write, results: &Results) -> io::Result<()> {
    let log = Log { base: real_path(Path::new(".")) };
    let run = Run {
        column_kind: "utf16CodeUnits",
        invocations: [log.invocation(results)],
        original_uri_base_ids: json!({ BASE: { "uri": uri(&log.base.join("")) } }),
        results: (&log, &results.problems),
        tool: json!({ "driver": {
            "name": "asmlens",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": Value::from_iter(Rule::ALL.iter().map(|it| descriptor(it.documentation()))),
        }}),
    };
    output::write_json(out, &Document { schema: SCHEMA, runs: [run], version: "2.1.0" })
}

fn descriptor(rule: &Documentation) -> Value {
    let help = without_placeholders(&rule.to_string());
    // GitHub takes no more than 1,024 characters here.
    let first_paragraph = rule.explanation.split("\n\n").next().unwrap_or_default();
    json!({
        "id": rule.name,
        "shortDescription": message(rule.summary),
        "fullDescription": message(&first_paragraph.replace('\n', " ")),
        "help": { "text": help, "markdown": help },
        "defaultConfiguration": { "level": rule.severity.name() },
        "properties": { "tags": ["correctness"] },
    })
}

struct Log {
    base: PathBuf,
}

impl Log {
    /// What was not checked, so that a reader does not take silence for a pass.
    fn invocation(&self, results: &Results) -> Value {
        let notice = |level, text: &str| json!({ "level": level, "message": message(text) });
        let failures = results.failures.iter().map(|failure| notice("error", &failure.to_string()));
        let warnings = results.warnings.iter().map(|warning| notice("warning", warning));
        let skips = results.skips.iter().map(|skip| {
            let mut notice = notice("note", &format!("an asm block was skipped: {}", skip.reason));
            notice["locations"] = json!([self.location(&skip.site, "")]);
            notice
        });
        let left_out =
            results.left_out.iter().map(|why| notice("note", &format!("left out {why}")));
        let all = failures.chain(warnings).chain(skips).chain(left_out);
        json!({
            "executionSuccessful": results.failures.is_empty(),
            "toolExecutionNotifications": Value::from_iter(all),
        })
    }

    fn result(&self, problem: &Problem) -> Value {
        let site = &problem.primary.site;
        let labels = problem.secondary.iter().map(|label| (&label.site, label.message.as_str()));
        let expansions = site.outwards().skip(1).map(|outer| (outer, "expanded from here"));
        let related = labels.chain(expansions).enumerate().map(|(id, (site, text))| {
            let mut location = self.location(site, text);
            location["id"] = id.into();
            location
        });
        let help = (!problem.repair.is_empty()).then(|| format!("To mend it: {}", problem.repair));
        let parts = [problem.headline(), problem.consequence.clone()].into_iter().chain(help);
        let sentences = parts
            .filter(|part| !part.is_empty())
            .map(|part| format!("{}.", part.trim_end_matches('.')));
        let sentences = sentences.chain(super::evidence(problem));
        let mut result = json!({
            "ruleId": problem.rule.name(),
            "ruleIndex": Rule::ALL.iter().position(|&rule| rule == problem.rule),
            "level": problem.severity.name(),
            "message": message(&sentences.collect::<Vec<_>>().join("\n")),
            "locations": [self.location(site, &problem.primary.message)],
            "relatedLocations": Value::from_iter(related),
            "partialFingerprints": { "asmlens/v1": problem.fingerprint },
        });
        if let Some(in_build) = &problem.in_build {
            result["properties"] = json!({ "in_build": super::json::in_build(in_build) });
        }
        if let Some(fix) = problem.fix.as_ref().filter(|fix| !fix.edits.is_empty()) {
            result["fixes"] = json!([self.fix(fix, &problem.repair)]);
        }
        result
    }

    fn fix(&self, fix: &Fix, description: &str) -> Value {
        let mut by_file = BTreeMap::<&Path, Vec<Value>>::new();
        let mut edits: Vec<_> = fix.edits.iter().collect();
        edits.sort_by_key(|(site, _)| site.offset());
        for (site, text) in edits {
            let replacement =
                json!({ "deletedRegion": region(site), "insertedContent": { "text": text } });
            by_file.entry(&site.file.path).or_default().push(replacement);
        }
        let changes = by_file.into_iter().map(|(path, replacements)| {
            json!({ "artifactLocation": self.artifact(path), "replacements": replacements })
        });
        json!({
            "description": message(description),
            "artifactChanges": Value::from_iter(changes),
            "properties": { "safety": if fix.safety == Safety::Safe { "safe" } else { "unsafe" } },
        })
    }

    fn location(&self, site: &SourceRange, text: &str) -> Value {
        let mut location =
            json!({ "physicalLocation": { "artifactLocation": self.artifact(&site.file.path) } });
        if site.line > 0 {
            location["physicalLocation"]["region"] = region(site);
        }
        if !text.is_empty() {
            location["message"] = message(text);
        }
        location
    }

    fn artifact(&self, path: &Path) -> Value {
        match path.strip_prefix(&self.base) {
            Ok(relative) => json!({ "uri": uri(relative), "uriBaseId": BASE }),
            Err(_) => json!({ "uri": uri(path) }),
        }
    }
}

fn region(site: &SourceRange) -> Value {
    let exact = || {
        let (bytes, (end_line, _)) = (site.bytes.as_ref()?, site.end()?);
        Some(json!({
            "startLine": site.line,
            "startColumn": site.file.utf16_column(bytes.start),
            "endLine": end_line,
            "endColumn": site.file.utf16_column(bytes.end),
        }))
    };
    exact().unwrap_or_else(|| json!({ "startLine": site.line }))
}

/// In a message, `[text](target)` would be a link.
fn message(text: &str) -> Value {
    json!({ "text": without_placeholders(&text.replace("](", "\\](")) })
}

/// In any of SARIF's message strings, `{0}` would stand for an argument.
fn without_placeholders(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn uri(path: &Path) -> String {
    let mut uri = String::from(if path.is_absolute() { "file://" } else { "" });
    for &byte in path.as_os_str().as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            uri.push(byte.into());
        } else {
            uri += &format!("%{byte:02X}");
        }
    }
    uri
}
