//! Every mention of a name is found, and a rename is whole or refused.

use std::path::Path;

use asmlens_targets::Assembler;
use asmlens_targets::index::{Index, NameKind, Role, Spelling};
use asmlens_targets::mc::{Context, Span, Streamer, Symbol};

const X86: &str = "x86_64-linux-gnu";

fn assembler(triple: &str) -> Assembler {
    let mut assembler = Assembler::new(&triple.parse().unwrap());
    assembler.set_loader(|_: &Path| Ok(b"shared = 4 # shared\n".to_vec()));
    assembler
}

/// All the files after the rename, or why it is refused.
fn rename(triple: &str, text: &str, old: &str, new: &str) -> Result<String, String> {
    let index = Index::new(assembler(triple), "case.s", text);
    let name = index.names().find(|name| name.text == old).unwrap();
    let edits = index.rename(name, new, assembler(triple)).map_err(|error| error.to_string())?;
    let files = index.files().iter().flat_map(|&file| index.edited(file, &edits));
    Ok(String::from_utf8(files.collect()).unwrap())
}

/// In `text`, `§` is a mention of the name. The word `old` is anything else.
#[track_caller]
fn renames(triple: &str, text: &str) {
    assert_eq!(
        rename(triple, &text.replace('§', "old"), "old", "new"),
        Ok(text.replace('§', "new"))
    );
}

#[test]
fn a_constant_is_followed_wherever_it_is_folded() {
    renames(
        X86,
        "§ = 8 # old\nadd $§*2, %rsp\nmov §(%rax,%rbx,§), %eax\n.rept §\nnop\n.endr\n.ascii \"old\"",
    );
    renames(
        X86,
        ".set §, 2\n.if § > 1\n.p2align §, §\n.fill §, §, §\n.endif\n.ifdef §\n.set §, § + 1\n.endif",
    );
    renames(
        X86,
        "§ = 8\n.cfi_startproc\n.cfi_def_cfa_offset §\n.cfi_endproc\n.comm c, §, §\n.size c, §",
    );
    renames(X86, ".intel_syntax noprefix\n§ = 8\nmov rax, [rbx + rcx*§ + §]\nadd rax, §");
    renames(
        "aarch64-linux-gnu",
        "§ = 2\nadd x0, x0, x1, lsl #§\nldr x0, [sp, #§*8]\nmov v0.s[§], w0\nldr x0, =§",
    );
    renames(
        "armv7-linux-gnueabihf",
        "§ = 8\n.fnstart\n.pad #§\nmov r0, r1, lsl #§\n.fnend\n.eabi_attribute 24, §",
    );
    renames(X86, "§ = %rsi\nmov §, %rax\nmov 8(§,§,2), §\nlea far(§), § # last");
    renames("aarch64-linux-gnu", "§ = 1\nprfm §, [x0]\ndmb §\nptrue p0.s, §\nccmp x0, x1, §, eq");
    renames("mips64el-linux-gnuabi64", "§ = 8\n.frame $sp, §, $ra\ndaddiu $sp, $sp, -§");
    renames("mips64el-linux-gnuabi64", ".set §, $4\ndaddu §, §, §");
    renames("powerpc64le-linux-gnu", "§ = 3\nld §, §*8(§)");
    renames("s390x-linux-gnu", "§ = 3\nlg §, §(§,§)");
    renames("riscv64-linux-gnu", "§ = 8\nld a0, §(sp)\nlui a0, %hi(§)\ncsrr a0, §");
}

#[test]
fn a_label_is_followed_through_directives_and_arguments() {
    renames(
        X86,
        ".globl §\n.type §, @function\n§: call §@PLT\n.size §, . - §\n.symver §, old@V1\n.weakref w, §",
    );
    renames(
        X86,
        ".macro f name\n.globl \\name\n\\name:\n.endm\nf §\nf name=other\n.irp x, §, y\ncall \\x\n.endr",
    );
    renames(
        X86,
        ".macro outer a\ninner \"\\a + 1\"\n.endm\n.macro inner b\n.long \\b\n.endm\n§: outer §",
    );
    renames(X86, "§:\n.if 0\njmp §\n.endif\n.macro unused\ncall §\n.endm");
    renames(X86, ".macro m old\n.long \\old\n.endm\n§: m §\n.section .text.old");
    renames(
        "x86_64-windows-gnu",
        ".def §; .scl 2; .type 32; .endef\n.seh_proc §\n§: ret\n.seh_endproc",
    );
}

#[test]
fn a_mnemonic_of_the_same_name_stays() {
    assert_eq!(rename(X86, "add: add $add, %eax", "add", "sum").unwrap(), "sum: add $sum, %eax");
}

#[test]
fn macros_numeric_labels_and_includes() {
    renames(X86, ".macro § a\n.endm\n§ 1\n.if 0\n§ 2\n.endif\n.purgem §");
    assert_eq!(rename(X86, "1: jmp 1b\njmp 1f\n1:", "1", "7").unwrap(), "7: jmp 7b\njmp 1f\n1:");
    let renamed = rename(X86, ".include \"a\"\n.long shared\n", "shared", "common");
    assert_eq!(renamed.unwrap(), ".include \"a\"\n.long common\ncommon = 4 # shared\n");
}

#[test]
fn a_rename_that_cannot_be_complete_is_refused() {
    let refusal = |text, old, new| rename(X86, text, old, new).unwrap_err();
    let pasted = ".irp n, 1, 2\nrow_\\n:\n.endr\njmp row_1";
    assert_eq!(refusal(pasted, "row_1", "top"), "`row_1` is pasted together from `row_\\n`");
    assert_eq!(refusal("a: b:", "a", "b"), "the name `b` is already in use");
    assert_eq!(refusal("a:", "a", "x y"), "`x y` is not a valid name");
    let shared = ".macro f n\n\\n:\n\\n\\()_end:\n.endm\nf a";
    assert_eq!(refusal(shared, "a", "b"), "renaming `a` would also rename `a_end`");
    assert!(refusal(".intel_syntax noprefix\na: call a", "a", "rax").contains("would also"));
}

#[test]
fn a_mention_says_what_it_is() {
    let text = ".globl n1\nn1 = 3\n.irp i, 1\n.long n\\i\n.endr\n.if 0\n.long n1\n.endif";
    let index = Index::new(assembler(X86), "case.s", text);
    let name = index.symbol("n1").unwrap();
    let mentions = name
        .mentions
        .iter()
        .map(|it| (&text[it.location.range.clone()], it.role, it.spelling, it.value));
    let expected = [
        ("n1", Role::Declaration, Spelling::Typed, None),
        ("n1", Role::Definition, Spelling::Typed, Some(3)),
        ("n\\i", Role::Use, Spelling::Pasted, Some(3)),
        ("n1", Role::Use, Spelling::Unread, None),
    ];
    assert_eq!((name.kind, Vec::from_iter(mentions)), (NameKind::Constant, expected.into()));
}

#[test]
fn a_call_shows_its_expansion() {
    let text = ".macro m r\n1: push \\r\n.endm\nm %rax\nm %rbx";
    let index = Index::new(assembler(X86), "case.s", text);
    let expansion = index.expansion(index.files()[0], text.rfind('m').unwrap());
    assert_eq!(expansion.unwrap(), "1:\n\tpush %rbx\n");
}

#[test]
fn reference_covers_every_use_once() {
    struct Uses(usize);
    impl Streamer for Uses {
        fn reference(&mut self, context: &Context, symbol: Symbol, _: Span) {
            self.0 += usize::from(context.name(symbol) == "N");
        }
    }
    let text = "N = 2\nM = N + 1\nmov $N, %eax\nmov N(%rax), %eax\n.if N\n.skip N\n.endif\nf: .size f, N\n.long N - f";
    let mut uses = Uses(0);
    assembler(X86).feed("case.s", text, &mut uses);
    assert_eq!(uses.0, text.matches('N').count() - 1);
}
