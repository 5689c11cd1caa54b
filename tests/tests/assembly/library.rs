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

#[test]
fn one_call_validates_instructions() {
    let check = |triple: &str, text| {
        let mut assembler = Assembler::new(&triple.parse().unwrap());
        assembler.validate_instructions();
        assembler.feed("a.s", text, &mut ());
        assembler
            .diagnostics()
            .iter()
            .map(|it| assembler.context().sources().place(it.span).unwrap().line)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        check("x86_64-linux-gnu", "movq %rax, %rbx\nmovq %rax, %eax\nmvo %eax, %ebx"),
        [2, 3]
    );
    assert_eq!(check("aarch64-linux-gnu", "add x0, x1, w2\nret"), [1]);
    assert_eq!(check("riscv64-linux-gnu", "ret\naddi a0, a0, 5000"), [2]);
}

#[test]
fn a_file_for_the_preprocessor_does_not_pass_unread() {
    let read = |triple: &str, name, text| {
        let mut assembler = Assembler::new(&triple.parse().unwrap());
        assembler.feed(name, text, &mut ());
        (assembler.diagnostics().len(), assembler.check().map_err(|it| it.to_string()))
    };
    let arms = "nop\n#if A\nnop\n#else\nnop\n#endif\n";
    let error = "a.S:2:1: this line is for the C preprocessor, which has not run";
    for triple in ["x86_64-linux-gnu", "aarch64-linux-gnu"] {
        assert_eq!(read(triple, "a.S", arms), (1, Err(error.into())));
        assert_eq!(read(triple, "a.s", arms), (1, Ok(())));
        assert_eq!(
            read(triple, "a.S", "# if it is zero\n#else we go on\n/*\n#endif\n*/"),
            (0, Ok(()))
        );
    }
}

#[test]
fn objdump_output_and_go_assembly_are_refused_by_name() {
    let listing = "\na.o:     file format elf64-x86-64\n\nDisassembly of section .text:\n\n\
        0000000000000000 <f>:\n   0:\tc3                   \tret\n";
    let go =
        "#include \"textflag.h\"\n\nTEXT ·Add(SB), NOSPLIT, $0-24\n\tMOVQ a+0(FP), AX\n\tRET\n";
    for triple in
        ["x86_64-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabihf", "riscv64-linux-gnu"]
    {
        for (text, name) in [(listing, "`objdump` output"), (go, "Go assembly")] {
            let mut assembler = Assembler::new(&triple.parse().unwrap());
            assembler.feed("a.s", text, &mut ());
            let [only] = assembler.diagnostics() else { panic!("{:?}", assembler.diagnostics()) };
            assert!(only.message.contains(name), "{triple}: {only}");
        }
    }
}

#[test]
fn events_serialize_with_the_names_that_their_ids_stand_for() {
    let mut statements = Statements::default();
    let context = feed(assembler(), &["f: call g"], &mut statements);
    let json = serde_json::json!({ "context": context, "statements": statements.into_vec() });
    let call = &json["statements"][1]["events"][0]["Instruction"];
    let callee = call["operands"][0]["kind"]["Address"]["Symbol"]["symbol"].as_u64().unwrap();
    assert_eq!([&call["mnemonic"], &json["context"]["symbols"][callee as usize]], ["call", "g"]);
}
