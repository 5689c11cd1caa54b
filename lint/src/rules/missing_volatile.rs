//! A side effect or a changing result, without `volatile` or under `pure`.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-volatile",
    severity: Severity::Warning,
    summary: "A side effect or a changing result, without `volatile` or under `pure`",
    explanation: "A C statement that has outputs and is not `volatile`, like a `pure` block in Rust, is taken to be a
function of its inputs. The compiler deletes it if the outputs go unused, merges two of them, and
hoists it out of loops. Reading state that seldom changes, as `cpuid` does, is a note.",
    language: "c",
    bad: r#"unsigned ticks(void) {
    unsigned low, high;
    __asm__("rdtsc" : "=a"(low), "=d"(high));
    return low;
}"#,
    good: r#"unsigned ticks(void) {
    unsigned low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return low;
}"#,
};
