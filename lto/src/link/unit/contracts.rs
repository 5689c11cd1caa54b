//! The asm statements of a unit that break their contract with the compiler, as the host's linter
//! judges them.

use std::fmt::Write;
use std::io;
use std::path::Path;

use asmlens_inline::block::{self, Operand, OperandKind};
use asmlens_inline::c::{self, Extractor, Preprocessed};
use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::{Asm, Unit};
use crate::gcc::{AsmCandidate, AsmStatement, asm_statements};
use crate::{Breach, Name};

pub(in crate::link) struct FaultyAsm {
    pub(in crate::link) function: Name,
    pub(in crate::link) template: Vec<u8>,
    pub(in crate::link) verdict: Verdict,
}

#[derive(Clone)]
pub(in crate::link) struct Verdict {
    pub(in crate::link) message: String,
    /// Whether the only fault is an undeclared access to memory that no operand can point at.
    pub(in crate::link) is_only_by_name: bool,
}

/// The verdict on each of GCC's templates, by its text and its function's constraints. Headers put
/// the same asm in many units, and each verdict costs a run of `lto-dump`.
pub(in crate::link) type LintCache = FxHashMap<(Vec<u8>, usize, u64), Option<Verdict>>;

impl Unit<'_> {
    pub(in crate::link) fn breaches(&self, asm: &Asm, cache: &mut LintCache) -> Vec<FaultyAsm> {
        let mut breaches = Vec::new();
        if let Some(module) = self.bitcode() {
            let blocks = asmlens_inline::bitcode::read(module, Path::new(&self.label), None);
            let blocks = self.or_warn(blocks).unwrap_or_default();
            let faulty = self.verdicts(&blocks);
            for found in module.inline_asm().into_iter().flatten() {
                if let Some(verdict) = faulty.get(&found.asm.text[..]).cloned()
                    && let Ok(name) = module.symbol_name(found.function)
                {
                    breaches.push(FaultyAsm {
                        function: (*name).into(),
                        template: found.asm.text,
                        verdict,
                    });
                }
            }
        }
        for body in self.gcc().into_iter().flat_map(|unit| unit.bodies()) {
            let Ok(contents) = body.contents() else { continue };
            for candidate in
                contents.candidates.into_iter().filter(|it| !it.text.trim_ascii().is_empty())
            {
                let key = (candidate.text.clone(), candidate.operands, contents.constraints);
                let verdict =
                    cache.entry(key).or_insert_with(|| self.lint_gcc(asm, body.name(), &candidate));
                breaches.extend(verdict.clone().map(|verdict| FaultyAsm {
                    function: body.name().into(),
                    template: candidate.text,
                    verdict,
                }));
            }
        }
        breaches
    }

    /// The verdict on each faulty template.
    fn verdicts<'b>(&self, blocks: &'b block::Unit) -> FxHashMap<&'b [u8], Verdict> {
        let mut verdicts = FxHashMap::<_, Verdict>::default();
        for Breach { block, message, is_about_memory } in self.host.lint(blocks) {
            let Some(asm) = blocks.blocks.get(block).map(|block| &block.asm) else { continue };
            let is_output = |operand: &Operand| matches!(&operand.kind, OperandKind::Constrained { constraint, .. } if constraint.starts_with('='));
            let is_only_by_name = is_about_memory && asm.operands.iter().all(is_output);
            let template = asm.template.text.as_bytes();
            if verdicts.get(template).is_none_or(|known| known.is_only_by_name) {
                verdicts.insert(template, Verdict { message, is_only_by_name });
            }
        }
        verdicts
    }

    /// Writes the statement back as C, from GCC's dump of its function.
    fn lint_gcc(&self, asm: &Asm, function: &[u8], candidate: &AsmCandidate) -> Option<Verdict> {
        let dump = self.gcc_body(function)?;
        if dump.lines().any(|line| line.starts_with("__attribute__((") && line.contains("naked")) {
            return None;
        }
        let mut text = "void f(void) {\n".to_owned();
        // `register long int r __asm__ (*r10);`
        for line in dump.lines().filter(|line| line.starts_with("  register ")) {
            let Some((declaration, register)) = line.split_once(" __asm__ (*") else { continue };
            let name = declaration.rsplit(' ').next().unwrap_or_default();
            let _ = writeln!(
                text,
                "register long {name} __asm__(\"{}\");",
                register.trim_end_matches(");")
            );
        }
        let statements = asm_statements(dump.as_bytes(), &candidate.text);
        text.extend(statements.first().map(|statement| as_c(statement, &candidate.text)));
        text += "}\n";
        let settings = c::settings(asm.triple.clone(), self.gcc_options(), Path::new(""));
        let extractor = Extractor::new(|_| Err(io::ErrorKind::NotFound.into()));
        let blocks = extractor.extract(Preprocessed::new(&self.label, text), Ok(settings)).unit;
        self.verdicts(&blocks).into_values().next()
    }
}

/// The operands' types are left unknown, so a block with a memory operand may access any memory.
/// With labels, the statement is left out.
fn as_c(statement: &AsmStatement<'_>, template: &[u8]) -> String {
    let [outputs, inputs, clobbers, labels] = &statement.lists;
    let operands = |list: &[(String, String)]| {
        let operand = |(constraint, value): &(String, String)| {
            let value = value.trim_end_matches("(D)");
            let is_plain =
                value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
            let constraint = if constraint == "=m" { "+m" } else { constraint };
            format!("\"{constraint}\"({})", if is_plain { value } else { "unknown" })
        };
        list.iter().map(operand).collect::<Vec<_>>().join(", ")
    };
    let has_memory =
        outputs.iter().chain(inputs).any(|(it, _)| it.contains(['m', 'o', 'Q', 'A', 'V']));
    let clobbers = clobbers.iter().map(|it| &*it.0).chain(has_memory.then_some("memory"));
    let clobbers: Vec<_> = clobbers.map(|name| format!("\"{name}\"")).collect();
    let lists = format!(": {} : {} : {}", operands(outputs), operands(inputs), clobbers.join(", "));
    let is_basic = statement.lists.iter().all(Vec::is_empty) && !template.contains_str("%%");
    let template: String = template.iter().map(|byte| format!("\\{byte:03o}")).collect();
    let lists = if is_basic { "" } else { &lists };
    match labels.is_empty() {
        true => format!("{}(\"{template}\" {lists});\n", statement.qualifiers.as_bstr()),
        false => String::new(),
    }
}
