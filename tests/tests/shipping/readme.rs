//! The README shows what the program really prints.

use asmlens_tests::{Outcome, asmlens, repository, require};

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the examples are for x86-64")]
fn each_command_prints_what_is_shown() {
    require!("cc");
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let mut outputs = String::new();
    for line in readme.lines() {
        let starts = ["$ asmlens ", "cargo run -q -- "];
        let Some(rest) = starts.iter().find_map(|start| line.strip_prefix(start)) else { continue };
        let arguments = rest.split_whitespace().take_while(|word| *word != "#");
        let printed = Outcome::of(asmlens().args(arguments).current_dir(repository(""))).stdout;
        let lines: Vec<_> = printed.trim_end().lines().map(str::trim_end).collect();
        let block = format!("\n{}\n", lines.join("\n"));
        assert!(!lines.is_empty() && readme.contains(&block), "`{line}` prints:{block}");
        outputs += &block;
    }
    assert!(outputs.contains("warning["), "the README shows no finding");
}
