//! Bitcode that is newer than we know, older than we read, or corrupt.

use crate::llvm::Bench;
use crate::tamper::{FUNCTION, IDENTIFICATION, METADATA, MODULE, SUMMARY, tamper};
use asmlens_bitcode::{BitcodeFile, Edits, GlobalId, Result, StripMode};

const VERSION: u32 = 1;
const VARIABLE: u32 = 7;
const RETURN: u32 = 10;
const BASIC_TYPE: u32 = 15;

fn edit(bytes: &[u8], change: impl Fn(&mut Edits) -> &mut Edits) -> Result<Vec<u8>> {
    let mut edits = Edits::default();
    change(&mut edits);
    BitcodeFile::parse(bytes)?.write(&[edits])
}

/// With debug info and a summary. Its first global is a visible variable.
fn sample(bench: &Bench) -> Vec<u8> {
    bench.run("opt-22 -module-summary -module-hash dead_debug.ll -o in.bc");
    bench.read("in.bc")
}

#[track_caller]
fn assert_refused(result: Result<Vec<u8>>, record: &str) {
    let message = result.map(drop).unwrap_err().to_string();
    assert!(message.contains(record) && message.contains("written by LLVM22"), "{message}");
}

#[test]
fn an_unknown_instruction_passes_through_until_ids_move() {
    let Some(bench) = Bench::new() else { return };
    let bytes = tamper(&sample(&bench), |block, record| {
        ((block, record.code) == (FUNCTION, RETURN)).then(|| (99, vec![1, 2, 3]))
    });
    bench.write("out.bc", edit(&bytes, |it| it.internalize(GlobalId(0))).unwrap());
    assert!(
        bench.run("llvm-bcanalyzer-22 -dump out.bc").contains("<UnknownCode99 op0=1 op1=2 op2=3/>")
    );
    let record = "record 99 of the function block";
    assert_refused(edit(&bytes, |it| it.protect(GlobalId(0))), record);
    assert_refused(edit(&bytes, |it| it.strip(StripMode::Debug)), record);
}

#[test]
fn unknown_metadata_is_not_guessed_at_even_if_it_looks_unused() {
    let Some(bench) = Bench::new() else { return };
    let bytes = tamper(&sample(&bench), |block, record| {
        ((block, record.code) == (METADATA, BASIC_TYPE)).then(|| (77, vec![]))
    });
    assert_refused(
        edit(&bytes, |it| it.strip(StripMode::Debug)),
        "record 77 of the metadata block",
    );
}

#[test]
fn a_new_field_of_a_node_matters_only_if_metadata_moves() {
    let Some(bench) = Bench::new() else { return };
    let with_field = |value| {
        tamper(&sample(&bench), |block, record| {
            if (block, record.code) == (METADATA, BASIC_TYPE) {
                record.operands.resize(20, 0);
                record.operands.push(value);
            }
            None
        })
    };
    edit(&with_field(0), |it| it.strip(StripMode::DeadDebug)).unwrap();
    let bytes = with_field(3);
    edit(&bytes, |it| it.protect(GlobalId(0))).unwrap();
    edit(&bytes, |it| it.strip(StripMode::Debug)).unwrap();
    assert_refused(edit(&bytes, |it| it.strip(StripMode::DeadDebug)), "record 15 of the metadata");
}

#[test]
fn a_newer_summary_is_not_edited() {
    let Some(bench) = Bench::new() else { return };
    let bytes = tamper(&sample(&bench), |block, record| {
        if (block, record.code) == (SUMMARY, 10) {
            record.operands[0] = 99;
        }
        None
    });
    assert_refused(edit(&bytes, |it| it.internalize(GlobalId(0))), "the summary block");
    edit(&bytes, |it| it.strip(StripMode::Debug)).unwrap();
}

#[test]
fn other_formats_are_refused_by_name() {
    let Some(bench) = Bench::new() else { return };
    let with = |place, value| {
        tamper(&sample(&bench), |block, record| {
            if (block, record.code) == place {
                record.operands[0] = value;
            }
            None
        })
    };
    for (bytes, message) in [
        (with((MODULE, VERSION), 1), "older than LLVM 5"),
        (with((IDENTIFICATION, 2), 1), "newer format"),
        (b"DXBC and the rest of a container".to_vec(), "DXIL"),
        (Vec::new(), "empty"),
    ] {
        bench.write("in.bc", bytes);
        let outcome = bench.shell("$ASMLENS strip in.bc -o out.bc");
        assert!(outcome.status == 2 && outcome.stderr.contains(message), "{outcome:?}");
        assert!(!bench.path("out.bc").exists());
    }
}

#[test]
fn impossible_edits_are_errors() {
    let Some(bench) = Bench::new() else { return };
    bench.run("llvm-as-22 records.ll");
    let bytes = bench.read("records.bc");
    let file = BitcodeFile::parse(&bytes).unwrap();
    let id = |name: &str| file.modules[0].find_global(name.as_bytes()).unwrap();
    for (result, message) in [
        (edit(&bytes, |it| it.protect(GlobalId(1000))), "does not exist"),
        (edit(&bytes, |it| it.protect(id("llvm.compiler.used"))), "name of its own"),
        (edit(&bytes, |it| it.internalize(id("elsewhere"))), "only a definition"),
        (edit(&bytes, |it| it.internalize(id("member"))), "part of a comdat"),
        (edit(&bytes, |it| it.replace_asm(5, "nop")), "fragment of asm"),
    ] {
        assert!(result.unwrap_err().to_string().contains(message), "{message}");
    }
}

#[test]
fn every_truncation_is_an_error_with_a_place() {
    let Some(bench) = Bench::new() else { return };
    let bytes = sample(&bench);
    for length in 4..bytes.len() {
        let error = BitcodeFile::parse(&bytes[..length]).unwrap_err();
        assert!(error.to_string().starts_with("truncated"), "at {length}: {error}");
        assert!(error.offset().is_some_and(|offset| offset <= length));
    }
}

#[test]
fn a_small_file_cannot_stand_for_a_vast_one() {
    let Some(bench) = Bench::new() else { return };
    // Each function has all the arguments of one type, at no cost in bits.
    let parameters = vec!["i8"; 5000].join(",");
    let function = |index| format!("define void @f{index}({parameters}) {{ ret void }}\n");
    bench.assemble("in", &(0..500).map(function).collect::<String>());
    let error = edit(&bench.read("in.bc"), |it| it).unwrap_err();
    assert!(error.to_string().contains("128 times its size"), "{error}");
}

#[test]
fn names_cannot_overlap_without_end() {
    let Some(bench) = Bench::new() else { return };
    let others: String =
        (0..400).map(|index| format!("@{index} = private global i8 0\n")).collect();
    bench.assemble("in", &format!("@{} = global i8 0\n{others}", "x".repeat(1000)));
    let bytes = tamper(&bench.read("in.bc"), |block, record| {
        if (block, record.code) == (MODULE, VARIABLE) {
            record.operands[..2].copy_from_slice(&[0, 1000]);
        }
        None
    });
    assert!(BitcodeFile::parse(&bytes).unwrap_err().to_string().contains("8 times the size"));
}

/// Flipped bits seldom get past the bitstream, so these lie in well-formed records.
#[test]
fn records_that_lie_are_refused_or_stay_readable() {
    let Some(bench) = Bench::new() else { return };
    bench.run("opt-22 -module-summary -module-hash records.ll -o in.bc");
    let (original, mut written) = (bench.read("in.bc"), 0);
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let bytes = tamper(&original, |block, record| {
            if block != 0 && !record.operands.is_empty() && rng.u8(..150) == 0 {
                let index = rng.usize(..record.operands.len());
                record.operands[index] = rng.u64(..) >> rng.choice([0, 32, 58, 61]).unwrap();
                record.operands.truncate(if rng.bool() { index } else { usize::MAX });
            }
            None
        });
        let mode =
            [StripMode::All, StripMode::DeadDebug, StripMode::DebugDeclare][seed as usize % 3];
        if let Ok(out) = edit(&bytes, |it| it.strip(mode).protect(GlobalId(0))) {
            assert!(BitcodeFile::parse(&out).is_ok(), "seed {seed}");
            written += 1;
        }
    }
    assert!((30..270).contains(&written), "{written} were written: the test misses a side");
}
