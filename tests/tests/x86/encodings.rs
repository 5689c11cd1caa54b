//! Which instructions are compared: every form that random bytes reach, odd spellings, and real code.

use std::collections::HashMap;
use std::path::PathBuf;

use asmlens_tests::{Scratch, require};
use iced_x86::{Decoder, DecoderOptions, OpKind};

use crate::oracle::{Tally, Verdict};

/// Random instructions: for each of iced's forms that turns up, one with memory and one without.
fn random_code(bits: u32) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(bits.into());
    let mut found = HashMap::new();
    for _ in 0..400_000 {
        let (any, map) = (random.u8(..), random.u8(1..4));
        // Most forms want the extra register of VEX and EVEX unused.
        let unused = if random.bool() { 0x78 } else { 0 };
        let low = if bits == 64 { random.u8(..) & 0xe0 } else { 0xe0 };
        let mut bytes = Vec::new();
        match random.u8(..8) {
            0 | 1 => bytes.extend([0xc4, low | map, any | unused]),
            2..5 => {
                let map = [1, 2, 3, 5, 6][random.usize(..5)];
                let last = random.u8(..) & if random.bool() { 0x67 } else { 0xff } | 8;
                bytes.extend([0x62, low | 0x10 | map, any | unused | 4, last]);
            }
            _ => {
                bytes.extend([0x66, 0xf2, 0xf3].get(random.usize(..8)));
                bytes.extend((bits == 64 && random.bool()).then_some(0x40 | any & 0xf));
                bytes.extend(
                    [&[][..], &[0x0f], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][random.usize(..5)],
                );
            }
        }
        bytes.extend(std::iter::repeat_with(|| random.u8(..)).take(11));
        let decoded = Decoder::new(bits, &bytes, DecoderOptions::NONE).decode();
        let is_branch = matches!(
            decoded.op0_kind(),
            OpKind::NearBranch16 | OpKind::NearBranch32 | OpKind::NearBranch64
        );
        if !decoded.is_invalid() && !is_branch {
            let has_memory = decoded.op_kinds().any(|kind| kind == OpKind::Memory);
            let key = (decoded.code(), has_memory, decoded.is_broadcast());
            found.entry(key).or_insert_with(|| bytes[..decoded.len()].to_vec());
        }
    }
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort();
    // No-ops let the disassembler recover from what it reads otherwise.
    found.into_iter().flat_map(|(_, bytes)| bytes.into_iter().chain([0x90; 8])).collect()
}

/// Compares random instructions, as objdump spells them in each syntax.
fn check_random(bits: u32, machine: &str, target: &str) {
    let scratch = Scratch::default();
    scratch.write("code", random_code(bits));
    let mut tally = Tally::default();
    for (option, preamble) in
        [("att", ""), ("att,suffix", ""), ("intel", ".intel_syntax noprefix\n")]
    {
        let dump = format!("objdump -D -b binary -m {machine} -M {option} --no-show-raw-insn code");
        let listing = scratch.shell(&dump).success();
        let is_plain = |line: &&str| {
            !["bad", ".byte", "?", "iz", "only", "rex", "data16"]
                .iter()
                .any(|odd| line.contains(odd))
        };
        let lines: Vec<_> =
            listing.lines().filter_map(|line| line.split('\t').nth(1)).filter(is_plain).collect();
        tally.add(option, format!("{preamble}{}\n", lines.join("\n")).into(), target);
    }
    tally.assert_none(Verdict::Unsupported);
    let same = tally.count(|verdict| verdict == Verdict::SameBytes);
    assert!(same > 6_000, "only {same} forms were compared");
    println!("{same} forms have the same bytes\n{}", tally.list(Verdict::SameInstruction));
}

#[test]
fn random_64_bit_instructions_encode_as_gnu_as_has_them() {
    require!("as", "objdump");
    check_random(64, "i386:x86-64", "x86_64-linux-gnu");
}

#[test]
fn random_32_bit_instructions_encode_as_gnu_as_has_them() {
    require!("as", "objdump");
    check_random(32, "i386", "i686-linux-gnu");
}

#[test]
fn spellings_that_no_disassembler_prints_are_taken_or_refused_alike() {
    require!("as");
    let mut tally = Tally::default();
    tally.add("spellings.s", include_bytes!("spellings.s").into(), "x86_64-linux-gnu");
    tally.assert_none(Verdict::OnlyWeAccept);
    assert!(tally.count(|verdict| verdict == Verdict::BothRefuse) > 10);
}

/// `X86_FOLDERS` lists folders of `.s` files as `PATH` does. Each is named after its target.
#[test]
#[ignore = "needs folders of real assembly"]
fn real_code_encodes_as_gnu_as_has_it() {
    let mut tally = Tally::default();
    for folder in std::env::split_paths(&std::env::var_os("X86_FOLDERS").expect("X86_FOLDERS")) {
        let target = folder.file_name().unwrap().to_str().unwrap();
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path: &PathBuf| path.extension().is_some_and(|end| end == "s")) {
            tally.add(&path.display().to_string(), std::fs::read(&path).unwrap(), target);
        }
    }
    let taken =
        tally.count(|verdict| !matches!(verdict, Verdict::BothRefuse | Verdict::OnlyWeAccept));
    let same = tally.count(|verdict| verdict <= Verdict::SameInstruction);
    let exact = tally.count(|verdict| verdict == Verdict::SameBytes);
    println!("{}", tally.list(Verdict::Unsupported));
    println!("{same} of {taken} forms are the same instruction, {exact} in the same bytes");
    assert!(same * 1000 >= taken * 999);
}

#[test]
fn expand_shows_bytes_and_marks_what_the_linker_fills() {
    let scratch = Scratch::default();
    scratch.write(
        "a.s",
        ".macro bump r\nlock incl 4(\\r)\n.endm\nf: bump %rdi\ncall g\njne f\nfrob %eax\n",
    );
    insta::assert_snapshot!(
        scratch
            .asmlens(&["expand", "a.s", "--show-encoding", "--target", "x86_64-linux-gnu"])
            .success()
    );
}
