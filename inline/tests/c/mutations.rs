//! Whatever is done to a file, every question about its asm gets an answer.

use asmlens_inline::block::{Edit, Place, Promise, Settings};
use asmlens_inline::c::{Extractor, Preprocessed};

const SEED: &str = r#"# 1 "a.c"
#define OP(x, ...) #x " " __VA_ARGS__
#if defined(OP) && !defined X
typedef struct s { long a[2]; union { char b : 3; }; } t; enum e { K = 1 << 2 };
#endif
namespace n { template <class T> struct u : s { T f() const { asm(R"x(nop)x"); } }; }
register long sp asm("rsp");
__attribute__((naked)) void g(void) { asm("a: ret"); asm("%0" :: "i"(K)); }
int f(t *p, int n) { for (int i = 0; i < n; i++)
  asm goto(OP(inc, "%[v]; {jz|je} %l3") : [v] "=r,m"(p->a[i]) : "r"(({ n + sizeof(t); })), "m"(*p)
    : "cc" : out); out: return n; }
"#;

#[test]
fn no_damage_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let settings = Settings::new("x86_64-linux-gnu".parse().unwrap());
    let mut blocks = 0;
    for round in 0..600 {
        let mut text = SEED.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let (at, from) = (random.usize(..text.len() - 8), random.usize(..SEED.len() - 8));
            let piece = SEED[from..from + random.usize(..8)].bytes();
            text.splice(at..at + random.usize(..8), piece);
        }
        let source = text.splitn(2, |&byte| byte == b'\n').last().unwrap().to_vec();
        let length = source.len().max(text.len());
        let mut input = Preprocessed::new("a.i", text);
        input.is_cxx = round % 2 == 0;
        let extractor = Extractor::new(move |_| Ok(source.clone()));
        for block in extractor.extract(input, Ok(settings.clone())).unit.blocks {
            blocks += 1;
            let template = Place::Template(0..block.asm.template.text.len());
            for place in [Place::Statement, Place::Clobbers, Place::Operand(1), template] {
                assert!(block.origin.locate(&place).bytes.is_none_or(|bytes| bytes.end <= length));
            }
            for edit in [
                Edit::AddClobber("rax".into()),
                Edit::MakeEarlyClobber(0),
                Edit::MakeInputScratch(1),
                Edit::MakeInputReadWrite(2),
                Edit::AddPromise(Promise::Volatile),
                Edit::AppendLine("cld".into()),
            ] {
                let changes = block.origin.rewrite(&[edit]).unwrap_or_default();
                assert!(changes.is_sorted_by(|a, b| a.bytes.end <= b.bytes.start));
            }
        }
    }
    assert!(blocks > 800, "{blocks}");
}

/// One token of each sort that the parsers tell apart.
const TOKENS: &str = r#"x t 1 "s" ( ) [ ] { } , ; : :: ? . ... -> = ++ * & < > >> ~ asm __attribute__
    typedef extern const inline int auto typeof _Atomic struct enum if else case return namespace
    template using operator @"#;

#[test]
fn no_two_tokens_stall_a_parser() {
    const PLACES: [&str; 7] = [
        "?;",
        "int x ?;",
        "enum e : ? { K };",
        "struct s : ? { struct { ? } m; ? } v;",
        "namespace ? { }",
        r#"void f(?) { ?; asm("" :: "r"(x)); }"#,
        r#"struct s { int ?; } v; int ? y; void f() { asm("" :: "r"(?), "r"((int ?) y), "m"(v)); }"#,
    ];
    let tokens: Vec<_> = TOKENS.split_whitespace().collect();
    let (current, watched) = std::sync::mpsc::channel();
    let reader = std::thread::spawn(move || {
        for pair in tokens.iter().flat_map(|a| tokens.iter().map(move |b| format!("{a} {b}"))) {
            for place in PLACES {
                let text = format!("typedef int t; {} asm(\"\");", place.replace('?', &pair));
                current.send(text.clone()).unwrap();
                crate::c(&text);
                crate::cxx(&text);
            }
        }
    });
    let mut last = String::new();
    let end = loop {
        match watched.recv_timeout(std::time::Duration::from_secs(60)) {
            Ok(text) => last = text,
            Err(end) => break end,
        }
    };
    assert_eq!(end, std::sync::mpsc::RecvTimeoutError::Disconnected, "stalled on: {last}");
    assert!(reader.join().is_ok(), "panicked on: {last}");
}
