//! Generated inputs, judged by GNU as. Each comparison also checks that printing is stable.

use asmlens_tests::have_tools;
use fastrand::Rng;

use crate::oracle::GNU;

pub(crate) fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn expression(rng: &mut Rng, depth: u32) -> String {
    const OPERATORS: &[&str] =
        &["+", "-", "*", "&", "|", "^", "!", "==", "!=", "<>", "<", "<=", ">", ">=", "&&", "||"];
    let operand = |rng: &mut Rng| expression(rng, depth - 1);
    match rng.u32(if depth == 0 { 0..4 } else { 0..16 }) {
        0 => rng.u8(..10).to_string(),
        1 => format!("{:#x}", rng.u64(..)),
        2 => format!("0{:o}", rng.u16(..)),
        3 => pick(rng, &["seven", "'a'", "0b110"]).into(),
        4 => format!("({}{})", pick(rng, &["-", "~", "!", "+"]), operand(rng)),
        5 | 6 => format!("({})", operand(rng)),
        // The right side is kept to what the assembler's own C arithmetic defines.
        7 | 8 => {
            format!("{} {} {}", operand(rng), pick(rng, &["<<", ">>", "/", "%"]), rng.u8(1..64))
        }
        _ => format!("{} {} {}", operand(rng), pick(rng, OPERATORS), operand(rng)),
    }
}

#[test]
fn expressions_evaluate_as_in_gnu_as() {
    if !have_tools(&GNU.tools()) {
        return;
    }
    let mut rng = Rng::with_seed(1);
    for _ in 0..20 {
        let lines: Vec<_> =
            (0..200).map(|_| format!(".quad {}\n", expression(&mut rng, 4))).collect();
        let compare = |lines: &[String]| {
            GNU.compare(format!("seven = 7\n.data\n{}", lines.concat()).as_bytes())
        };
        if compare(&lines) != Ok(true) {
            let faulty =
                lines.chunks(1).map(|line| (line, compare(line))).find(|it| it.1 != Ok(true));
            panic!("{faulty:?}");
        }
    }
}

/// Statements about one symbol, in any order, with at most one definition.
fn history(rng: &mut Rng, name: &str) -> Vec<String> {
    const DEFINITIONS: &[&str] = &[
        "N: .byte 0",
        "N: .byte 0",
        "N = 5",
        "N = anchor",
        ".set N, anchor + 1",
        ".lcomm N, 4",
        "",
    ];
    const OTHERS: &[&str] = &[
        ".globl N",
        ".weak N",
        ".hidden N",
        ".protected N",
        ".type N, @function",
        ".type N, @object",
        ".size N, 4",
        ".pushsection .uses, \"a\"; .quad N; .popsection",
        ".pushsection .text; mov N(%rip), %eax; .popsection",
    ];
    let mut lines: Vec<_> = (0..rng.usize(..4)).map(|_| pick(rng, OTHERS)).collect();
    let can_be_common = !lines.iter().any(|it| it.contains(".weak") || it.contains("function"));
    lines.push(if can_be_common && rng.u8(..6) == 0 {
        ".comm N, 8, 8"
    } else {
        pick(rng, DEFINITIONS)
    });
    lines.into_iter().map(|line| line.replace('N', name)).collect()
}

#[test]
fn directive_sequences_give_the_assemblers_symbol_table() {
    const SECTIONS: &[&str] = &[
        ".text",
        ".bss",
        ".section .rodata",
        ".section .data.x",
        ".section a, \"ax\"",
        ".section b",
        ".previous",
    ];
    if !have_tools(&GNU.tools()) {
        return;
    }
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let mut lines: Vec<_> =
            (0..30).flat_map(|index| history(&mut rng, &format!("s{index}"))).collect();
        lines.extend((0..10).map(|_| pick(&mut rng, SECTIONS).to_owned()));
        rng.shuffle(&mut lines);
        let text = format!(".text\nanchor: nop\n{}\n", lines.join("\n"));
        let outcome = GNU.compare(text.as_bytes());
        assert_eq!(outcome, Ok(true), "{}", text.replace('\n', "; "));
    }
}
