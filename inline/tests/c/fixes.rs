//! Edits, spelled as C. The text here is its own source.

use asmlens_inline::block::{Edit, Promise};

use crate::extract;

/// The statement after `edits`, in a function whose last line is `rest`.
fn fixed_in(is_cxx: bool, statement: &str, rest: &str, edits: &[Edit]) -> Option<String> {
    let head = "void f(long n, char *p, const long k, int *q) {\n  ";
    let mut text = format!("{head}{statement}\n{rest}}}");
    let unit = extract("x86_64-linux-gnu", is_cxx, &text);
    for edit in unit.blocks[0].origin.rewrite(edits)?.into_iter().rev() {
        text.replace_range(edit.bytes, &edit.text);
    }
    Some(text[head.len()..text.len() - rest.len() - 2].into())
}

#[track_caller]
fn check(statement: &str, edits: &[Edit], expected: &str) {
    assert_eq!(fixed_in(false, statement, "", edits).as_deref(), Some(expected));
}

fn clobber(name: &str) -> Edit {
    Edit::AddClobber(name.into())
}

#[test]
fn a_clobber_follows_the_layout() {
    let rbx = [clobber("rbx"), clobber("rbx"), clobber("cc")];
    check(r#"asm("" ::: "%rax");"#, &rbx, r#"asm("" ::: "%rax", "%rbx", "cc");"#);
    check(r#"asm("" :::);"#, &rbx, r#"asm("" ::: "rbx", "cc");"#);
    check(r#"asm("" : "=r"(n));"#, &rbx, r#"asm("" : "=r"(n) : : "rbx", "cc");"#);
    check(
        "asm(\"\"\r\n\t: \"=r\"(n)\r\n\t: \"r\"(p));",
        &rbx[..1],
        "asm(\"\"\r\n\t: \"=r\"(n)\r\n\t: \"r\"(p)\r\n\t: \"rbx\");",
    );
    check(r#"asm goto("" :::: l);"#, &rbx[..1], r#"asm goto("" ::: "rbx" : l);"#);
}

#[test]
fn basic_asm_keeps_its_meaning_when_it_becomes_extended() {
    check(
        r#"asm("vmovaps %zmm0, %zmm1{%k1}");"#,
        &[clobber("xmm1")],
        r#"asm("vmovaps %%zmm0, %%zmm1%{%%k1%}" : : : "xmm1", "memory");"#,
    );
    check(
        r#"asm("mov $(1|2), %cl");"#,
        &[clobber("rcx")],
        r#"asm("mov $(1|2), %%cl" : : : "rcx", "memory");"#,
    );
    let unique = Edit::ReplaceTemplate { range: 1..1, text: "%=".into() };
    check(r#"asm("a: inc %eax");"#, &[unique], r#"asm("a%=: inc %%eax" : : : "memory");"#);
}

#[test]
fn constraints_gain_their_modifiers() {
    let both =
        [Edit::MakeEarlyClobber(0), Edit::MakeReadWrite(0), Edit::AddPromise(Promise::Volatile)];
    check(r#"asm("" : "=r,&q,m"(n));"#, &both, r#"asm volatile("" : "+&r,&q,m"(n));"#);
    check(
        r#"asm goto("jz %l1" : "=r"(n) ::: l);"#,
        &both[1..2],
        r#"asm goto("jz %l2" : "+r"(n) ::: l);"#,
    );
}

#[test]
fn operands_are_renumbered_for_new_outputs() {
    check(
        r#"asm("rep stosb" : : "D"(p), "a"(0), "c"(n) : "memory");"#,
        &[Edit::MakeInputScratch(2), Edit::MakeInputScratch(0)],
        r#"void *p_scratch;
  __typeof__(n) n_scratch;
  asm volatile("rep stosb" : "=D"(p_scratch), "=c"(n_scratch) : "0"(p), "a"(0), "1"(n) : "memory");"#,
    );
    check(
        r#"asm("{dec %2|dec %k2}; add %1,%0 %%1" : "+r,m"(*q) : "r,r"(k), [left] "%ir,m"(k + 1));"#,
        &[Edit::MakeInputScratch(2)],
        r#"__typeof__(k + 1) left_scratch;
  asm("{dec %3|dec %k3}; add %2,%0 %%1" : "+r,m"(*q), "=&r,&r"(left_scratch) : "r,r"(k), [left] "%1,1"(k + 1));"#,
    );
    check(
        r#"asm("incl %0" :: "m"(*q));"#,
        &[Edit::MakeInputReadWrite(0)],
        r#"asm volatile("incl %0" : "+m"(*q) );"#,
    );
}

#[test]
fn comments_stay_beside_their_operands() {
    let statement = r#"asm volatile("inc %1; incl %2; add %3, %0"  // %1 counts
      : "+r"(n)   // %0
      : "r"(p),   // %1
        // The total.
        "m"(*q),  // %2
        "r"(k)    // %3
  );"#;
    check(
        statement,
        &[Edit::MakeInputScratch(1), Edit::MakeInputReadWrite(2), clobber("cc")],
        r#"void *p_scratch;
  asm volatile("inc %3; incl %2; add %4, %0"  // %3 counts
      : "+r"(n),  // %0
        "=&r"(p_scratch), // %1
        // The total.
        "+m"(*q)  // %2
      : "1"(p),   // %3
        "r"(k)    // %4
      : "cc"
  );"#,
    );
    check(
        "asm volatile(\"incl %1\" :\n    : \"r\"(k), /* %0 */\n      \"m\"(*q) /* %1 */\n    : \"cc\");",
        &[Edit::MakeInputReadWrite(1)],
        "asm volatile(\"incl %0\" : \"+m\"(*q) /* %0 */\n    : \"r\"(k)  /* %1 */\n    : \"cc\");",
    );
}

#[test]
fn a_scratch_variable_is_declared_where_c89_allows_it() {
    let (old, new) =
        (r#"asm volatile("" : : "c"(p));"#, r#"asm volatile("" : "=c"(p_scratch) : "0"(p));"#);
    for (before, after) in [
        ("int i;\n  ASM", "int i;\n  void *p_scratch;\n  ASM"),
        ("n++;\n  ASM // why", "n++;\n  {\n    void *p_scratch;\n    ASM // why\n  }"),
        ("if (n) ASM else n++;", "if (n) { void *p_scratch; ASM } else n++;"),
        ("while (n)\n    ASM", "while (n) {\n    void *p_scratch;\n    ASM\n  }"),
        ("again: ASM", "again: { void *p_scratch; ASM }"),
    ] {
        let (before, after) = (before.replace("ASM", old), after.replace("ASM", new));
        check(&before, &[Edit::MakeInputScratch(0)], &after);
    }
    let fixed = fixed_in(false, old, "int p_scratch;", &[Edit::MakeInputScratch(0)]).unwrap();
    assert!(fixed.starts_with("void *p_scratch2;"), "{fixed}");
}

#[test]
fn a_line_is_appended_in_the_template_s_style() {
    let cld = [Edit::AppendLine("cld".into())];
    check(r#"asm("std");"#, &cld, r#"asm("std\n\tcld");"#);
    check(
        "asm(\"std\\n\"\n    \"nop\\n\");",
        &cld,
        "asm(\"std\\n\"\n    \"nop\\n\"\n    \"cld\\n\");",
    );
    check(r#"asm(R"(std)");"#, &cld, r#"asm(R"(std)" "\n\tcld");"#);
}

#[test]
fn what_would_not_compile_is_refused() {
    for (statement, edit) in [
        (r#"asm("incq %0" :: "m"(k));"#, Edit::MakeInputReadWrite(0)),
        (r#"asm("" : "=r"(n) : "0"(k));"#, Edit::MakeReadWrite(0)),
        (r#"asm("" : "=@ccz"(n));"#, Edit::MakeReadWrite(0)),
        (
            &format!(r#"asm("" : "=r"(n) : {}"i"(0));"#, r#""i"(0), "#.repeat(28)),
            Edit::MakeReadWrite(0),
        ),
        (r#"asm("" : "=r"(n));"#, Edit::AddClobberAbi("C".into())),
    ] {
        assert_eq!(fixed_in(false, statement, "", &[edit]), None, "{statement}");
    }
}
