//! `inspect` on compiler output, beside `readelf` on the object that it assembles to.

use asmlens_tests::{Scratch, require};
use serde_json::Value;

use crate::{items, json, scratch_with};

/// Each frame's rows, each as `CFA REGISTER=RULE...` in readelf's notation.
type Frames = Vec<Vec<String>>;

fn our_frames(module: &Value, return_address: u64) -> Frames {
    let rule = |rule: &Value, expression: &str| match rule["rule"].as_str().unwrap() {
        "register" => {
            format!("{}{:+}", rule["register"].as_str().unwrap(), rule["offset"].as_i64().unwrap())
        }
        "offset" => format!("c{:+}", rule["offset"].as_i64().unwrap()),
        "expression" => "exp".into(),
        "value-expression" => expression.into(),
        other => other[..1].into(),
    };
    let row = |row: &Value| {
        let saved = items(&row["registers"]).iter().map(|saved| {
            let name = if saved["number"] == return_address {
                "ra"
            } else {
                saved["name"].as_str().unwrap()
            };
            format!(" {name}={}", rule(saved, "vexp"))
        });
        rule(&row["cfa"], "exp") + &saved.filter(|it| !it.ends_with("=u")).collect::<String>()
    };
    items(&module["frames"])
        .iter()
        .map(|frame| distinct(items(&frame["rows"]).iter().map(row)))
        .collect()
}

fn their_frames(dump: &str) -> Frames {
    let mut initial = Vec::new();
    let mut frames = Vec::new();
    for entry in dump.split("\n\n") {
        let mut lines = entry.trim_start().lines();
        let title = lines.next().unwrap_or_default();
        let names: Vec<_> = lines.next().unwrap_or_default().split_whitespace().skip(2).collect();
        let rows = distinct(lines.map(|line| {
            let mut cells = line.split_whitespace().skip(1);
            let cfa = cells.next().unwrap().to_string();
            let saved = names.iter().zip(cells).filter(|(_, rule)| *rule != "u");
            cfa + &saved.map(|(name, rule)| format!(" {name}={rule}")).collect::<String>()
        }));
        if title.contains(" CIE") && !rows.is_empty() {
            initial = rows;
        } else if title.contains(" FDE ") {
            frames.push(if rows.is_empty() { initial.clone() } else { rows });
        }
    }
    frames
}

fn distinct(rows: impl Iterator<Item = String>) -> Vec<String> {
    let mut rows: Vec<_> = rows.collect();
    rows.dedup();
    rows
}

/// `FILE:LINE` of each row. An object has them section by section.
fn our_lines(module: &Value) -> Vec<String> {
    let all = items(&module["lines"]);
    let mut rows: Vec<_> = all.iter().collect();
    rows.sort_by_cached_key(|row| all.iter().position(|first| first["section"] == row["section"]));
    rows.iter().map(|row| format!("{}:{}", row["file"].as_str().unwrap(), row["line"])).collect()
}

fn their_lines(dump: &str) -> Vec<String> {
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [file, number, _, ..] if number.parse::<u32>().is_ok() => {
            Some(format!("{}:{number}", file.rsplit('/').next()?))
        }
        _ => None,
    };
    dump.lines().filter_map(row).collect()
}

fn check(scratch: &Scratch, target: &str, return_address: u64, compiler: &str) {
    let build =
        format!("{compiler} -g -std=c++14 -w -S exceptions.cpp && {compiler} -w -c exceptions.s");
    scratch.shell(&build).success();
    let module = &json(scratch, &["inspect", "exceptions.s", "--target", target])["modules"][0];
    let dump =
        |what| scratch.shell(&format!("readelf -W --debug-dump={what} exceptions.o")).success();

    let (mut frames, lines) =
        (their_frames(&dump("frames-interp")), their_lines(&dump("decodedline")));
    assert!(frames.len() >= 6 && lines.len() > 30, "{compiler}: {frames:?} {lines:?}");
    // LLVM groups frames by personality.
    let mut ours = our_frames(module, return_address);
    ours.sort();
    frames.sort();
    assert_eq!(ours, frames, "{compiler}");
    assert_eq!(our_lines(module), lines, "{compiler}");
}

#[test]
fn gcc_output_has_the_same_frames_and_lines() {
    require!("x86_64-linux-gnu-g++", "readelf");
    let scratch = scratch_with(&["tests/fixtures/inspect/exceptions.cpp"]);
    for level in ["-O0", "-O2", "-Os"] {
        check(&scratch, "x86_64-linux-gnu", 16, &format!("x86_64-linux-gnu-g++ {level}"));
        check(&scratch, "i686-linux-gnu", 8, &format!("x86_64-linux-gnu-g++ -m32 {level}"));
    }
}

#[test]
fn clang_output_has_the_same_frames_and_lines() {
    require!("clang-22", "readelf");
    let scratch = scratch_with(&["tests/fixtures/inspect/exceptions.cpp"]);
    let targets = [
        ("x86_64-linux-gnu", 16),
        ("i686-linux-gnu", 8),
        ("aarch64-linux-gnu", 30),
        ("riscv64-linux-gnu", 1),
    ];
    for (target, return_address) in targets {
        for level in ["-O0", "-O2"] {
            check(&scratch, target, return_address, &format!("clang-22 --target={target} {level}"));
        }
    }
}
