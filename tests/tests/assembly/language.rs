//! Small cases of the language, each judged by a real assembler.
//!
//! A `.cases` file holds texts, each headed `=== title`. The assembler must take each, or refuse
//! it if the title starts with `refused:`.

use asmlens_tests::{have_tools, repository};

use crate::oracle::{GNU, Oracle, llvm};

/// The titles and texts of one file's cases.
pub(crate) fn cases(name: &str) -> Vec<(String, String)> {
    let file =
        std::fs::read_to_string(repository(&format!("tests/fixtures/language/{name}.cases")));
    let case =
        |case: &str| case.split_once('\n').map(|(title, text)| (title.into(), format!("{text}\n")));
    format!("\n{}", file.unwrap().trim_end()).split("\n=== ").skip(1).filter_map(case).collect()
}

fn check(name: &str, oracle: Oracle) {
    if !have_tools(&oracle.tools()) {
        return;
    }
    let cases = cases(name);
    let fault = |(title, text): &(String, String)| match oracle.compare(text.as_bytes()) {
        Ok(is_taken) if is_taken != title.starts_with("refused:") => None,
        Ok(_) => Some(format!(
            "{title}: both disagree with the title: {:?}",
            oracle.read(text.as_bytes()).errors
        )),
        Err(fault) => Some(format!("{title}: {fault}")),
    };
    let faults: Vec<_> = cases.iter().filter_map(fault).collect();
    assert!(!cases.is_empty() && faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn expressions_and_data() {
    check("expressions", GNU);
}

#[test]
fn symbols_and_sections() {
    check("symbols", GNU);
}

#[test]
fn macros_repeats_and_conditionals() {
    check("macros", GNU);
}

#[test]
fn x86_operands() {
    check("x86", GNU);
}

#[test]
fn where_llvm_differs() {
    check("llvm", llvm("x86_64-linux-gnu"));
}

#[test]
fn mach_o() {
    check("macho", llvm("x86_64-apple-darwin"));
}

#[test]
fn coff() {
    check("coff", llvm("x86_64-windows-gnu"));
}
