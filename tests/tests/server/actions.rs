//! Quick fixes, and "allow this".

use asmlens_tests::{asmlens, require};
use serde_json::{Value, json};

use crate::editor::{Editor, list};
use crate::{FAULTY_C, FAULTY_RUST, project};

const NONE: [&str; 0] = [];

fn titled<'a>(actions: &'a Value, start: &str) -> Option<&'a Value> {
    list(actions).iter().find(|it| it["title"].as_str().unwrap().starts_with(start))
}

#[test]
fn a_fix_is_the_one_that_lint_makes() {
    require!("cc");
    let function = ".globl f\n.type f, %function\nf: ret\n";
    for (name, text, cursor) in
        [("a.c", FAULTY_C, "|movl"), ("a.rs", FAULTY_RUST, "|xor"), ("a.s", function, "|")]
    {
        let folder = project(&[("asmlens.toml", "targets = [\"x86_64-linux-gnu\"]")]);
        let mut editor = Editor::new(&folder);
        editor.open_as(name, text);
        let line = editor.diagnostics(name)[0]["range"].clone();
        let mut parameters = editor.at(name, cursor);
        parameters["range"] = line;
        let actions = editor.request("textDocument/codeAction", parameters).unwrap();
        editor.apply(&actions[0]["edit"]);
        assert_eq!(editor.findings(name), NONE, "{actions}");

        folder.write(name, text);
        folder.asmlens(&["lint", "--fix", "--unsafe-fixes", name]).success();
        assert_eq!(editor.text(name).as_bytes(), folder.read(name));
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "compiles x86 code")]
fn a_fix_is_compiled_when_it_is_chosen() {
    require!("gcc");
    // At -O0 on i686, six inputs leave no register for an early-clobber output.
    let crowded = r#"int g(int a, int b, int c, int d, int e, int f) { int t;
        __asm__("movl %1, %0; addl %2, %0; addl %3, %0; addl %4, %0; addl %5, %0; addl %6, %0"
            : "=r"(t) : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f)); return t; }"#;
    let folder = project(&[(
        "asmlens.toml",
        "compiler = \"gcc\"\nflags = [\"-m32\", \"-O2\", \"-fno-pic\"]",
    )]);
    let capabilities = json!({
        "textDocument": { "codeAction": { "resolveSupport": { "properties": ["edit"] } } },
        "workspace": { "workspaceEdit": { "documentChanges": true } },
    });
    let mut editor = Editor::spawn(&folder, &mut asmlens()).initialize(capabilities);
    editor.open_as("a.c", &format!("{FAULTY_C}{crowded}"));
    let fix = |editor: &mut Editor<'_>, cursor| {
        let actions = editor.ask("codeAction", "a.c", cursor);
        titled(&actions, "Fix").or(titled(&actions, "Unsafe fix")).unwrap().clone()
    };
    let (good, bad) = (fix(&mut editor, "|movl"), fix(&mut editor, "|movl %1"));
    assert_eq!(good["edit"], Value::Null);
    let refusal = editor.request("codeAction/resolve", bad).unwrap_err().message;
    assert!(refusal.starts_with("not fixed, because with the fix, `gcc"), "{refusal}");

    let resolved = editor.request("codeAction/resolve", good.clone()).unwrap();
    editor.apply(&resolved["edit"]);
    assert!(editor.text("a.c").lines().next().unwrap().contains("\"ebx\""));
    let refusal = editor.request("codeAction/resolve", good).unwrap_err().message;
    assert!(refusal.contains("has changed"), "{refusal}");
}

#[test]
fn an_allow_comment_silences_its_finding() {
    require!("cc");
    let cases = [
        ("a.c", "void f(void) {\r\n  __asm__ volatile(\r\n    \"movl $1, %%ebx\" :);\r\n}\r\n"),
        ("b.c", "#define M \\\n  __asm__ volatile(\"movl $1, %%ebx\" :)\nvoid f(void) { M; }\n"),
        ("c.c", "#include \"c.h\"\nvoid f(void) {\n\tM; /* movl */\n}\n"),
        ("a.rs", "fn f() {\n    unsafe { core::arch::asm!(\"xor ecx, ecx\") } // movl\n}\n"),
        ("a.s", ".globl f\n.type f, @function\nf:\n\tmovl $1, %ebx\n\tret\n"),
        ("b.S", ".macro m\n\tmovl $1, %ebx\n.endm\n.globl f\n.type f, @function\nf:\n\tm\n\tret\n"),
    ];
    let folder = project(&[("c.h", "#define M __asm__ volatile(\"movl $1, %%ebx\" :)\n")]);
    let mut editor = Editor::new(&folder);
    for (name, text) in cases {
        editor.open_as(name, text);
        let actions = editor.ask("codeAction", name, "|movl");
        editor.apply(&titled(&actions, "Allow `missing-clobber` here").expect(name)["edit"]);
        assert_eq!(editor.findings(name), NONE, "{}", editor.text(name));
    }
    assert!(
        editor.text("a.c").contains("{\r\n  /* asmlens: allow(missing-clobber) */\r\n  __asm__")
    );
    assert_eq!(editor.ask("codeAction", "a.c", "|void"), json!([]));
}
