//! What the library promises beyond reading a file.

use std::path::Path;

use asmlens_targets::Assembler;
use asmlens_targets::mc::{Attribute, Context, Printer, Recorder, Statements, Streamer};
use asmlens_tests::Scratch;

fn assembler() -> Assembler {
    Assembler::new(&"x86_64-linux-gnu".parse().unwrap())
}

fn feed(mut assembler: Assembler, fragments: &[&str], out: &mut dyn Streamer) -> Context {
    for fragment in fragments {
        assembler.feed("fragment", *fragment, out);
    }
    assembler.finish();
    assert_eq!(assembler.diagnostics(), []);
    assembler.into_parts().0
}

fn expand(assembler: Assembler, fragments: &[&str]) -> String {
    let mut printer = Printer::new(Vec::new());
    feed(assembler, fragments, &mut printer);
    String::from_utf8(printer.finish().unwrap()).unwrap()
}

#[test]
fn fragments_share_their_state() {
    let fragments = [
        ".macro m a",
        ".byte \\a",
        ".endm; n = 2; jmp 1f",
        ".if n == 1",
        "m 1",
        ".else",
        "m n",
        ".endif; 1:",
    ];
    assert_eq!(expand(assembler(), &fragments), "\tn = 2\n\tjmp 1f\n\t.byte n\n1:\n");
}

#[test]
fn includes_go_through_the_loader_and_symbols_can_be_predefined() {
    let mut assembler = assembler();
    assembler.define("COUNT", 2);
    assembler.set_loader(|path: &Path| {
        Ok(format!(".rept COUNT; {}; .endr", path.display()).into_bytes())
    });
    assert_eq!(expand(assembler, &[".include \"nop\""]), "\t.set COUNT, 2\n\tnop\n\tnop\n");
}

#[test]
fn a_caller_can_add_a_directive() {
    let mut assembler = assembler();
    assembler.add_directive(".export", |cursor| {
        let (symbol, span) = cursor.symbol()?;
        cursor.emit_attribute(symbol, Attribute::Global, span);
        Ok(())
    });
    let mut recorder = Recorder::default();
    let context = feed(assembler, &["f: .EXPORT f"], &mut recorder);
    assert_eq!(recorder.symbols(&context).next().unwrap().letter, Some('T'));
}

#[test]
fn statements_can_be_parsed_on_another_thread_and_kept() {
    let assembler = assembler();
    let parse = move || {
        let mut statements = Statements::default();
        (feed(assembler, &["f: nop; .long 1, 2"], &mut statements), statements.into_vec())
    };
    let (context, statements) = std::thread::spawn(parse).join().unwrap();
    let texts: Vec<_> = statements.iter().map(|it| context.sources().text(it.span)).collect();
    assert_eq!(texts, [&b"f:"[..], b"nop", b".long 1, 2"]);
}

#[test]
fn expand_shows_encodings_and_writes_no_file_after_an_error() {
    let scratch = Scratch::default();
    scratch.write("a.s", ".irp r, ax, bx\npush %r\\r\n.endr\ncall f");
    scratch.write("bad.s", "nop\n.bogus");
    let expand =
        |more: &[&str]| scratch.asmlens(&[&["expand", "--target=x86_64-linux-gnu"], more].concat());
    insta::assert_snapshot!(expand(&["a.s", "--show-encoding"]).success());
    assert_eq!(expand(&["bad.s", "-o", "out.s"]).status, 1);
    assert!(!scratch.path("out.s").exists());
}
