//! Finding statements, and reading their syntax.

use asmlens_inline::block::{Kind, Linkage, PieceKind, Place, Promise, Unit};

use crate::{c, cxx};

fn templates(unit: &Unit) -> Vec<&str> {
    unit.blocks.iter().map(|block| &*block.asm.template.text).collect()
}

#[test]
fn labels_are_not_statements() {
    let unit = c(r#"int f(void) __asm__("label") __attribute__((pure)), v asm("label");
        __asm("top"); char *s = "asm(\"text\")"; int asm;
        void g(int x) { extern int e asm("label"); static void (*p)(void) asm("label");
            if (x) asm("then"); else __asm__ __volatile("else"); here: asm inline("in" "line");
            switch (x) { case 1 ? 2 : 3: asm("case"); } x = ({ asm("inner"); 1; }); }"#);
    assert_eq!(templates(&unit), ["top", "then", "else", "inline", "case", "inner"]);
    assert_eq!(unit.skipped, []);
    assert_eq!([0, 1].map(|index| unit.blocks[index].asm.kind), [Kind::FileScope, Kind::Basic]);
}

#[test]
fn broken_code_hides_no_later_asm() {
    let deep = |open: &str, close: &str| open.repeat(20_000) + &close.repeat(20_000);
    for junk in [
        "}}} ))) ]]".into(),
        "int f( {".into(),
        "struct { enum { @ ' \n".into(),
        "template < class , namespace { operator".into(),
        "void f() { asm(".into(),
        format!("void f() {{ asm(\"\" :: \"r\"({})); }}", deep("(", ")")),
        format!("void f() {{ asm(\"\" :: \"r\"({}1)); }}", deep("-", "~")),
        deep("{", "}"),
        "{".repeat(20_000),
        "struct a {".repeat(20_000),
    ] {
        let text = format!("{junk}\nvoid g(int x) {{ asm(\"last\" : \"+r\"(x)); }}");
        for unit in [c(&text), cxx(&text)] {
            assert_eq!(templates(&unit).last(), Some(&"last"), "{}", &junk[..junk.len().min(40)]);
        }
    }
}

#[test]
fn what_cannot_be_read_is_skipped_with_a_reason() {
    let unit = c(r#"void f() { __asm { nop } asm(text); asm("mov %), %0" :: "r"(1)); }"#);
    let reasons: Vec<_> = unit.skipped.iter().map(|skipped| &*skipped.reason).collect();
    assert_eq!(
        reasons,
        [
            "it is not in GNU syntax",
            "its template is not a string literal",
            "`%)` names no operand"
        ]
    );
}

#[test]
fn template_pieces() {
    let unit = cxx(r#"void f(int x) {
        asm goto(R"(a{l %k[v]|%0} %%r %{z%} %= %l3 %l[out] %2)" : [v] "+r"(x) : "r"(1) :: out); }"#);
    let template = &unit.blocks[0].asm.template;
    let pieces = template.pieces.iter().map(|piece| match &piece.kind {
        PieceKind::Operand { index, modifier } => format!("<{}{index}>", modifier.unwrap_or('_')),
        PieceKind::UniqueNumber => "N".into(),
        _ => template.text[piece.range.clone()].to_owned(),
    });
    assert_eq!(pieces.collect::<String>(), "al <k0> %r {z} N <l2> <l2> <_0>");
}

#[test]
fn a_naked_function_is_one_block() {
    let unit =
        c("void f(void) __attribute__((__naked__));\nvoid f(void) { asm(\"a\");\nasm(\"b\"); }");
    assert_eq!((templates(&unit), unit.blocks[0].asm.kind), (vec!["a\nb"], Kind::Naked));
    let location = unit.blocks[0].origin.locate(&Place::Template(2..3));
    assert_eq!((location.line, location.column), (3, 6));
}

#[test]
fn unreachable_after_a_statement_is_a_promise() {
    let unit = c(r#"void f(int x) { do { asm("a"); } while (0); __builtin_unreachable();
        while (x) { asm("b"); } __builtin_unreachable(); }"#);
    assert_eq!(
        [0, 1].map(|index| unit.blocks[index].asm.promises(Promise::NoReturn)),
        [true, false]
    );
}

#[test]
fn linkage() {
    let source = r#"static int alone(void); static int alone(void) { return 0; } static int called;
        __attribute__((used)) static int kept; int global; void function(void);
        int f(int local) { static int counter; asm(""); return called; }"#;
    let of = |unit: &Unit, name| unit.blocks[0].origin.item(name).map(|item| item.linkage);
    let unit = c(source);
    assert_eq!(of(&unit, "alone"), Some(Linkage::Private { referenced: false }));
    assert_eq!(of(&unit, "called"), Some(Linkage::Private { referenced: true }));
    assert_eq!(of(&unit, "kept"), Some(Linkage::Stable));
    assert_eq!(of(&unit, "counter"), Some(Linkage::Mangled));
    assert_eq!(of(&unit, "local"), None);
    assert_eq!(of(&cxx(source), "function"), Some(Linkage::Mangled));
    assert_eq!(of(&cxx(source), "global"), Some(Linkage::Stable));
    assert_eq!(
        of(&cxx(&format!("extern \"C\" {{ {source} }}")), "function"),
        Some(Linkage::Stable)
    );
}

#[test]
fn a_test_of_size_rules_statements_out() {
    let unit = c(r#"void f(short *p, int n, unknown u) {
        switch (sizeof *p) {
            case 1: asm("byte"); break;
            case 2: asm("short"); if (n) break;
            case 4: { asm("falls through"); break; }
            default: asm("other");
        }
        switch (sizeof(long)) { case 4: asm("four"); return; default: asm("default"); }
        if (sizeof *p == 1) asm("one"); else if (n) asm("maybe"); else if (sizeof *p == 2) { asm("two"); }
        else asm("neither");
        if (0) asm("switched off");
        if (sizeof u == 8) asm("unsure" : : "r"(n));
    }"#);
    let live = ["short", "falls through", "default", "maybe", "two", "switched off", "unsure"];
    assert_eq!(templates(&unit), live);
    assert_eq!(unit.blocks[6].asm.operands[0].value.ty.size, None);
}
