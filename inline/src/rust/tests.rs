mod edits;
mod operands;

use std::collections::BTreeMap;

use super::*;
use crate::block::{Kind, Linkage, Place};

/// Reads a crate from `files`, whose first is the root.
fn read_files(files: &[(&str, &str)], adjust: impl FnOnce(&mut Options<'_>)) -> Crate {
    let by_path: BTreeMap<_, _> =
        files.iter().map(|(path, text)| (Path::new(path), *text)).collect();
    let load = |path: &Path| {
        by_path
            .get(path)
            .map(|text| text.as_bytes().to_vec())
            .ok_or(std::io::ErrorKind::NotFound.into())
    };
    let mut options = Options::new(&load);
    options.likely_target = "x86_64-linux-gnu".parse().ok();
    adjust(&mut options);
    read(Path::new(files[0].0), &options)
}

fn blocks(found: &Crate) -> Vec<&Block> {
    found.units.iter().flat_map(|unit| &unit.blocks).collect()
}

/// A line for each block, skipped block and error.
fn summary(found: &Crate) -> Vec<String> {
    let blocks = blocks(found).into_iter().map(|block| {
        let cpu = block.asm.settings.target.as_str().split('-').next().unwrap();
        format!("{cpu}: {}", block.asm.template.text)
    });
    let skipped = found
        .units
        .iter()
        .flat_map(|unit| &unit.skipped)
        .map(|skipped| format!("skipped: {}", skipped.reason));
    let errors = found.errors.iter().map(|error| {
        format!("{}:{}: {}", error.location.path.display(), error.location.line, error.message)
    });
    blocks.chain(skipped).chain(errors).collect()
}

#[track_caller]
fn check_files(files: &[(&str, &str)], expected: &[&str]) {
    assert_eq!(summary(&read_files(files, |_| {})), expected);
}

#[track_caller]
fn check(source: &str, expected: &[&str]) {
    check_files(&[("lib.rs", source)], expected);
}

fn only_block(source: &str) -> Block {
    let found = read_files(&[("lib.rs", source)], |_| {});
    assert_eq!(summary(&found).len(), 1, "{:?}", summary(&found));
    blocks(&found)[0].clone()
}

#[test]
fn asm_macros_go_by_any_path_or_alias() {
    check(
        r#"use core::arch::{asm as raw, global_asm};
        mod prelude { pub use core::arch::asm as emit; }
        global_asm!("a");
        fn f() { raw!("b"); ::std::arch::asm!["c"]; prelude::emit!("d"); assert!(unsafe { asm!("e") }) }"#,
        &["x86_64: a", "x86_64: b", "x86_64: c", "x86_64: d", "x86_64: e"],
    );
}

#[test]
fn templates_are_evaluated() {
    check_files(
        &[
            (
                "src/lib.rs",
                r##"global_asm!(concat!("a", 0x10, -1, 'c', stringify!([r1, #4])), include_str!("b.s"), r#"\"#, "\x41\u{42}\
                c");"##,
            ),
            ("src/b.s", "nop"),
        ],
        &["x86_64: a16-1c[r1, #4]\nnop\n\\\nABc"],
    );
}

#[test]
fn macros_are_found_across_files_and_before_their_definition() {
    check_files(
        &[
            ("lib.rs", "#[macro_use] mod early; mod user; mod late;"),
            ("early.rs", r#"macro_rules! each { ($op:ident) => { $op!("a"); $op!("b") } }"#),
            ("user.rs", "use crate::late::emit; fn f() { each!(emit); }"),
            ("late.rs", "macro_rules! emit { ($t:tt) => { asm!($t) } } pub(crate) use emit;"),
        ],
        &["x86_64: a", "x86_64: b"],
    );
}

#[test]
fn a_later_or_inner_definition_shadows() {
    check(
        r#"macro_rules! op { () => { "a" } } global_asm!(op!());
        fn f() { macro_rules! op { () => { "b" } } asm!(op!()) }
        global_asm!(op!());
        macro_rules! op { () => { "c" } } global_asm!(op!());"#,
        &["x86_64: a", "x86_64: b", "x86_64: a", "x86_64: c"],
    );
}

#[test]
fn a_macro_named_asm_may_wrap_the_real_one() {
    check(
        r#"macro_rules! asm { ($t:tt) => { core::arch::asm!($t, "b") } } fn f() { asm!("a") }"#,
        &["x86_64: a\nb"],
    );
}

#[test]
fn modules_are_where_rustc_looks() {
    check_files(
        &[
            (
                "lib.rs",
                r#"mod a; mod inline { #[path = "other.rs"] mod c; } #[cfg(test)] mod gone;"#,
            ),
            ("a.rs", r#"mod b; #[path = "beside.rs"] mod d; include!("a/../text.rs");"#),
            ("a/b/mod.rs", r#"global_asm!("b");"#),
            ("beside.rs", r#"global_asm!("d");"#),
            ("text.rs", r#"global_asm!("e");"#),
            ("inline/other.rs", r#"global_asm!("c");"#),
        ],
        &["x86_64: b", "x86_64: d", "x86_64: e", "x86_64: c"],
    );
}

const PORTS: &[(&str, &str)] = &[
    (
        "lib.rs",
        r#"#[cfg_attr(target_arch = "riscv64", path = "riscv.rs")] mod port;
        cfg_if::cfg_if! {
            if #[cfg(any(target_arch = "x86", target_arch = "aarch64", doc))] { global_asm!("two"); }
            else if #[cfg(target_arch = "sparc")] { global_asm!("sparc"); }
        }
        #[cfg(all(target_arch = "x86", target_arch = "arm"))] global_asm!("never");"#,
    ),
    ("riscv.rs", r#"global_asm!("rv");"#),
];

#[test]
fn each_port_is_checked_for_its_own_cpu() {
    check_files(
        PORTS,
        &["riscv64gc: rv", "i686: two", "aarch64: two", "skipped: `sparc` is not a supported CPU"],
    );
}

#[test]
fn a_target_selects_one_port() {
    let found = read_files(PORTS, |options| options.target = "arm64-apple-darwin".parse().ok());
    assert_eq!(summary(&found), ["arm64: two"]);
}

#[test]
fn code_without_a_cfg_is_for_the_cpu_that_assembles_most_of_it() {
    let source = r#"global_asm!("nop"); global_asm!("wfi"); global_asm!("typo");"#;
    let assembles: &(dyn Fn(&Block) -> bool + Sync) =
        &|block| match block.asm.template.text.as_str() {
            "wfi" => block.asm.settings.thumb,
            other => other == "nop",
        };
    let found = read_files(&[("lib.rs", source)], |options| options.assembles = Some(assembles));
    assert_eq!(summary(&found), ["thumbv7em: nop", "thumbv7em: wfi", "thumbv7em: typo"]);
}

#[test]
fn both_sides_of_a_cfg_inside_a_block_are_checked() {
    let source = r#"#[cfg(windows)] macro_rules! os { () => { "win" } }
        #[cfg(not(windows))] macro_rules! os { () => { "unix" } }
        global_asm!(os!(), #[cfg(feature = "fast")] "fast");"#;
    check(source, &["x86_64: unix", "x86_64: unix\nfast", "x86_64: win"]);
    let found =
        read_files(&[("lib.rs", source)], |options| options.enabled_features = Some(Vec::new()));
    assert_eq!(summary(&found), ["x86_64: unix", "x86_64: win"]);
}

#[test]
fn a_macro_that_forks_at_every_line_is_not_expanded_every_way() {
    let lines: String = (0..24).map(|n| format!(r#"#[cfg(c{n})] "<{n}>" "#)).collect();
    let source = format!(
        "macro_rules! m {{ ([$($x:tt)*]) => {{ global_asm!($($x),*); }};
            ([$($x:tt)*] #[cfg($c:meta)] $line:literal $($rest:tt)*) => {{
                #[cfg($c)] m!([$($x)* $line] $($rest)*); #[cfg(not($c))] m!([$($x)*] $($rest)*); }} }}
        m!([] {lines});"
    );
    let blocks = summary(&read_files(&[("lib.rs", &source)], |_| {}));
    for line in (0..24).map(|n| format!("<{n}>")) {
        assert!(
            (1..blocks.len()).contains(&blocks.iter().filter(|text| text.contains(&line)).count())
        );
    }
}

#[test]
fn pasted_names_do_not_hide_a_cfg() {
    check(
        r#"paste::paste! { #[cfg(target_arch = "x86")] fn [<read_ a>]() { asm!("a") } }"#,
        &["i686: a"],
    );
}

#[test]
fn features_imply_each_other() {
    let source = r#"#[cfg(all(feature = "std", not(feature = "alloc")))] global_asm!("never");"#;
    let found = read_files(&[("lib.rs", source)], |options| {
        options.features.insert("std".into(), vec!["alloc".into()]);
    });
    assert_eq!(summary(&found), [""; 0]);
}

#[test]
fn an_exported_macro_is_checked_without_a_caller() {
    check(
        r#"#[macro_export] macro_rules! m { ($x:expr) => { asm!("a {}", in(reg) $x) }; (@ $t:tt) => { asm!($t) } }"#,
        &["x86_64: a {}", "skipped: the template comes from the macro's caller, in another crate"],
    );
}

#[test]
fn a_broken_file_hides_no_other() {
    check_files(
        &[
            ("lib.rs", "mod a;\nfn broken( {\n#[cfg(target_arch = \"arm\")]\npub mod b;"),
            ("a.rs", "\nfn 1() {}"),
            ("b.rs", r#"global_asm!("b");"#),
        ],
        &[
            "armv7: b",
            "lib.rs:2: unbalanced bracket, unended literal or stray character",
            "a.rs:2: expected identifier",
        ],
    );
}

#[test]
fn what_cannot_be_expanded_is_skipped() {
    check(
        r#"global_asm!(other::text!());"#,
        &["skipped: cannot expand `text!`: it is not a `macro_rules!` of this crate"],
    );
    check(r#"global_asm!("{x}");"#, &["skipped: `{x}` names no operand"]);
}

#[test]
fn asm_may_stand_in_an_operand() {
    check(r#"fn f() { asm!("a", in(reg) { asm!("b"); 1 }) }"#, &["x86_64: b", "x86_64: a"]);
}

#[test]
fn asm_that_only_an_unknown_macro_expands_is_skipped() {
    check(
        r#"macro_rules! m { ($op:tt) => { global_asm!($op); } } generated!(m); other!(n);"#,
        &["skipped: cannot expand `generated!`: it is not a `macro_rules!` of this crate"],
    );
}

#[test]
fn hostile_source_ends_at_a_limit() {
    let sources = [
        r#"macro_rules! m { () => { asm!(""); m!(); m!(); } } m!();"#.to_owned(),
        r#"macro_rules! m { () => { concat!(m!(), m!()) } } global_asm!(m!());"#.to_owned(),
        r#"macro_rules! m { ($($t:tt)*) => { m!([$($t)* $($t)*]); asm!(""); } } m!(a);"#.to_owned(),
        format!(
            r#"macro_rules! m {{ () => {{ "{}" }} }} global_asm!({});"#,
            "a".repeat(1 << 20),
            "m!(),".repeat(99)
        ),
        format!(r#"#[cfg(all({}))] global_asm!("");"#, "any(a, b),".repeat(600)),
        format!("const A: u8 = {}1{};", "(".repeat(20_000), ")".repeat(20_000)),
        format!("const A: u8 = {}1;", "-".repeat(20_000)),
        format!("const A: u8 = {}1;", "|a, b| ".repeat(20_000)),
        format!("type A = {}u8;", "B<u8, ".repeat(20_000)),
    ];
    for source in sources {
        let lines = summary(&read_files(&[("lib.rs", &source)], |_| {}));
        assert!(matches!(lines.as_slice(), [only] if only.contains("limit")), "{lines:?}");
    }
    check(r#"#[path = "lib.rs"] mod again;"#, &["lib.rs:0: the file includes itself"]);
}

#[test]
fn syntax_just_within_the_limits_fits_the_stack() {
    for (link, count) in [("-", 3_800), ("|| ", 950), ("return ", 3_800), ("a = ", 1_900)] {
        let chain = link.repeat(count);
        check(
            &format!("fn f() {{ {chain}{}asm!(\"\"){} }}", "{".repeat(250), "}".repeat(250)),
            &["x86_64: "],
        );
    }
}

#[test]
fn code_for_32_bits_is_for_a_32_bit_cpu() {
    check(r#"#[cfg(target_pointer_width = "32")] fn f() { asm!("nop") }"#, &["i686: nop"]);
}

#[test]
fn functions_and_symbols_are_described() {
    let block = only_block(
        r#"static A: u8 = 0; #[unsafe(no_mangle)] static B: u8 = 0; #[entry] fn c() {}
        #[unsafe(naked)] extern "win64" fn f() -> ! { naked_asm!("ud2") }"#,
    );
    let function = &block.asm.function;
    assert_eq!(
        (block.asm.kind, function.abi.as_deref(), function.never_returns),
        (Kind::Naked, Some("win64"), true)
    );
    let linkages =
        ["A", "B", "c", "d"].map(|name| block.origin.item(name).map(|item| item.linkage));
    assert_eq!(
        linkages,
        [Some(Linkage::Mangled), Some(Linkage::Stable), Some(Linkage::Stable), None]
    );
}

#[test]
fn places_point_through_macros_and_escapes() {
    let source = "\u{feff}macro_rules! m { () => { \"/*é*/\\tcpuid\" } }\r\nfn f() { asm!(\"nop\", m!(), out(\"eax\") _ ) }";
    let block = only_block(source);
    let start = block.asm.template.text.find("cpuid").unwrap();
    let location = block.origin.locate(&Place::Template(start..start + 5));
    assert_eq!(
        (&source[location.bytes.unwrap()], location.line, location.column),
        ("cpuid", 1, 34)
    );
    assert_eq!(location.expanded_at.map(|call| (call.line, call.column)), Some((2, 22)));
    assert_eq!(&source[block.origin.locate(&Place::Operand(0)).bytes.unwrap()], "out(\"eax\") _");
}
