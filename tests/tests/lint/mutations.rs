//! Quiet is not blind: each correct fixture, less one clobber, `&` or `+`, gets a warning.
//!
//! Every such mutant is tried. `survivors.txt` lists those that get none, and says why.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use asmlens_tests::{Fixture, Scratch, require};

use crate::{faults, lint};

/// The string literals of `text`, with their quotes.
fn literals(text: &str) -> Vec<Range<usize>> {
    let quotes: Vec<usize> = text
        .match_indices('"')
        .map(|(at, _)| at)
        .filter(|&at| !text[..at].ends_with('\\'))
        .collect();
    quotes.as_chunks().0.iter().map(|&[open, close]| open..close + 1).collect()
}

/// Each mutant of a C file: what it lacks, and its text.
fn mutants(text: &str, is_x86: bool) -> Vec<(String, String)> {
    let mut mutants = Vec::new();
    for range in literals(text) {
        let (before, literal, after) =
            (&text[..range.start], &text[range.clone()], &text[range.end..]);
        if literal.starts_with("\"=") || literal.starts_with("\"+") {
            let variable =
                after.split([')', '\n']).next().unwrap_or_default().trim_start_matches('(');
            for (sign, rest) in
                [("&", ""), ("+", "=")].into_iter().filter(|(sign, _)| literal.contains(sign))
            {
                let text = [before, &literal.replace(sign, rest), after].concat();
                mutants.push((format!("{sign}{}", variable.replace(' ', "")), text));
            }
            continue;
        }
        let (before, after) = (before.trim_end(), after.trim_start());
        // x86 compilers take every statement to clobber the flags.
        if before.ends_with([':', ','])
            && after.starts_with([',', ')', ':'])
            && !(is_x86 && literal == "\"cc\"")
        {
            let text = match after.strip_prefix(',') {
                Some(after) => [before, after].concat(),
                None => [before.trim_end_matches(','), after].concat(),
            };
            mutants.push((literal.trim_matches('"').into(), text));
        }
    }
    mutants
}

#[test]
fn every_needed_declaration_is_missed() {
    require!("gcc", "clang-22");
    let tried = AtomicUsize::new(0);
    let survivors = Fixture::check_all("c", |fixture| {
        let is_x86 = fixture.target.contains("86");
        let mutants = mutants(&fixture.text, is_x86);
        if !fixture.expected.is_empty() || mutants.is_empty() {
            return None;
        }
        tried.fetch_add(mutants.len(), Ordering::Relaxed);
        let scratch = Scratch::default();
        let names: Vec<String> = (0..mutants.len()).map(|index| format!("{index}.c")).collect();
        names.iter().zip(&mutants).for_each(|(name, (_, text))| _ = scratch.write(name, text));
        let report =
            lint(&scratch, &fixture.target, &names.iter().map(String::as_str).collect::<Vec<_>>());
        let is_caught = |name: &String| {
            faults(&report).any(|it| it["file"] == **name && it["severity"] == "warning")
        };
        let missed = names.iter().zip(&mutants).filter(|(name, _)| !is_caught(name));
        let missed: Vec<&str> = missed.map(|(_, (lack, _))| lack.as_str()).collect();
        (!missed.is_empty()).then(|| missed.join(" "))
    });
    let short = |line: &String| line.rsplit('/').next().unwrap_or_default().replace(".good.c", "");
    let survivors: BTreeSet<String> = survivors.iter().map(short).collect();
    let listed = include_str!("survivors.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let listed: BTreeSet<String> = listed.map(String::from).collect();
    let difference: Vec<&str> =
        survivors.symmetric_difference(&listed).map(String::as_str).collect();
    assert!(
        difference.is_empty(),
        "of {tried:?} mutants, these differ:\n{}",
        difference.join("\n")
    );
    assert!(tried.into_inner() > 250);
}
