//! The parser has shortcuts for the commonest spellings. Each must give what the long way gives.
//!
//! In these texts a `~` becomes nothing, or else a comment, which no shortcut reads.

use asmlens_targets::Assembler;
use asmlens_targets::mc::{Context, Flavor, Instruction, Span, Streamer};
use fastrand::Rng;

use crate::properties::pick;

/// Each operand, and the text that its span leads back to.
#[derive(Default)]
struct Operands(Vec<String>);

impl Streamer for Operands {
    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        let sources = context.sources();
        for operand in &instruction.operands {
            let typed = sources.locate(operand.span).unwrap();
            let typed = String::from_utf8_lossy(&sources.file_text(typed.file)[typed.range]);
            let mut kind = format!("{:?}", operand.kind);
            kind.truncate(kind.find("span").unwrap_or(kind.len()));
            self.0.push(format!("{kind} {}", typed.replace("/**/", "")));
        }
    }

    fn statement(&mut self, context: &Context, text: &[u8], span: Span) {
        assert_eq!(context.sources().text(span), text);
    }
}

/// Compares the two readings of `text`, and says whether it was free of errors.
fn check(triple: &str, flavor: Flavor, text: &str) -> bool {
    let read = |gap| {
        let mut assembler = Assembler::new(&triple.parse().unwrap());
        let mut operands = Operands::default();
        assembler.set_flavor(flavor);
        assembler.feed("test.s", text.replace('~', gap), &mut operands);
        let messages = assembler.diagnostics().iter().map(|it| it.message.clone());
        (operands.0, messages.collect::<Vec<_>>())
    };
    let (short, long) = (read(""), read("/**/"));
    assert_eq!(short, long, "{text}");
    short.1.is_empty()
}

fn operand(rng: &mut Rng) -> String {
    const REGISTERS: &[&str] =
        &["%~eax", "%~RSP", "%~r9d", "%~xmm17", "%~fs", "%~st", "%~riz", "base~", "Seven~", "nil~"];
    const NUMBERS: &[&str] = &[
        "0",
        "7",
        "-8",
        "010",
        "0x1F",
        "-0xff",
        "0b1",
        "0x",
        "9z",
        "999999999999999",
        "0x8000000000000000",
    ];
    let (base, index, number) = (pick(rng, REGISTERS), pick(rng, REGISTERS), pick(rng, NUMBERS));
    match rng.u8(..7) {
        0 | 1 => base.into(),
        2 => format!("$~{number}"),
        3 => format!("({base})"),
        4 => format!("{number}({base})"),
        5 => format!("({base},{index})"),
        _ => format!("{number}({base},{index},{})", rng.u8(..9)),
    }
}

#[test]
fn plain_x86_operands_read_as_any_others() {
    let mut rng = Rng::with_seed(3);
    let is_valid = |_: &u32| {
        let operands: Vec<_> = (0..rng.u8(1..4)).map(|_| operand(&mut rng)).collect();
        let (mnemonic, comma) = (pick(&mut rng, &["mov", "jmp"]), pick(&mut rng, &[", ", ","]));
        let text = format!("base = %ebx; Seven = 7\n\t{mnemonic} {}\n", operands.join(comma));
        check(pick(&mut rng, &["x86_64-linux-gnu", "i686-linux-gnu"]), Flavor::Gnu, &text)
    };
    assert!((0..3000).filter(is_valid).count() > 500);
}

#[test]
fn plain_macro_arguments_split_as_any_others() {
    const PARAMETERS: &[&str] = &["a, b, c", "a:req, b=9, c:req", "a, b, c:vararg", "a=1, b"];
    const WORDS: &[&str] = &["%rax", "1", "$2", "name", ".L1", "", "b=4", "5 6", "(%rsi)"];
    let mut rng = Rng::with_seed(4);
    let is_valid = |_: &u32| {
        let words: Vec<_> = (0..rng.u8(..5)).map(|_| pick(&mut rng, WORDS)).collect();
        let text = format!(
            ".macro m {}\npush \\a\npush \\b\npush \\c\n.endm\nm {}~\n",
            pick(&mut rng, PARAMETERS),
            words.join(pick(&mut rng, &[", ", ",", ",   "])),
        );
        check("x86_64-linux-gnu", [Flavor::Gnu, Flavor::Llvm][rng.usize(..2)], &text)
    };
    assert!((0..2000).filter(is_valid).count() > 300);
}
