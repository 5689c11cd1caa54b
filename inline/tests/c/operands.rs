//! What is known of operands. In each source, `$(x)` is an asm statement with the operand `x`.

use asmlens_inline::block::{Address, Base, Constant, OperandKind, Unit, Value};

use crate::{c, cxx, extract};

fn values(read: impl Fn(&str) -> Unit, source: &str) -> Vec<Value> {
    let mut parts = source.split('$');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (operand, rest) = part.split_once(");").unwrap();
        text += &format!("asm(\"\" :: \"g\"{operand}));{rest}");
    }
    let unit = read(&text);
    assert_eq!(unit.skipped, []);
    unit.blocks.iter().map(|block| block.asm.operands[0].value.clone()).collect()
}

/// The sizes, with `?` for one that is not known.
fn sizes(read: impl Fn(&str) -> Unit, source: &str) -> String {
    let size = |value: &Value| value.ty.size.map_or("?".into(), |size| size.to_string());
    values(read, source).iter().map(size).collect::<Vec<_>>().join(" ")
}

#[test]
fn declarators() {
    let source =
        "typedef unsigned short u16; typedef u16 row[4], *handle; row table[3]; long g(int);
        void f(row r, handle h, int n, char (*(*make)(void))[7]) {
            $(table); $(table[1]); $(r); $(*h); $(*make()); $(g(1)); $(*(char (*)[n])h);
            $(*(const struct { char x[16]; } *)h); $(n + 1L); $(*h + *h); $(&n); $(n ? 1.f : 2);
        }";
    assert_eq!(sizes(c, source), "24 8 8 2 7 8 ? 16 8 4 8 4");
}

#[test]
fn the_innermost_declaration_counts() {
    let source = "long x; typedef int T; void f(short y) {
            $(x); char x; $(x); { int x, T; $(x); $(T); } $(x);
            for (short x = 0;;) $(x); $(x);
            $(({ typeof(y) x = 1; x; })); __auto_type z = &x; $(*z); mystery x2; $(x2); $(nowhere);
        } void g(void) { $(y); $(x); }";
    assert_eq!(sizes(c, source), "8 1 4 4 1 2 1 2 1 ? ? ? 8");
}

#[test]
fn sizes_follow_the_target() {
    let source = "struct s { char c; long long x; } v; void f(long l) { $(v); $(l); $(&l); }";
    let on = |target| sizes(|text| extract(target, false, text), source);
    assert_eq!(on("i686-linux-gnu"), "12 4 4");
    assert_eq!(on("armv7-linux-gnueabihf"), "16 4 4");
    assert_eq!(on("x86_64-w64-mingw32"), "16 4 8");
}

#[test]
fn a_member_of_unknown_size_leaves_only_the_later_places_unknown() {
    let source =
        "struct s { int a; mystery m; short b; } *p; void f() { $(*p); $(p->b); $(p->a); }";
    assert_eq!(sizes(c, source), "? 2 4");
    let offsets: Vec<_> =
        values(c, source).into_iter().map(|v| v.lives_at.unwrap().offset).collect();
    assert_eq!(offsets, [Some(0), None, Some(0)]);
}

#[test]
fn cxx_names() {
    let source = "typedef long T; typedef unsigned u32; long count;
        namespace std { using ::u32; inline namespace v1 { using byte = char; } }
        namespace other { typedef char u32; }
        template <class T, int N = (1 > 2)> T twice(T x, std::u32 &y) { $(x); $(y); return x; }
        struct Base { char tag; };
        class Counter final : public Base {
          public:
            Counter(short s) : count{0}, other(s) { $(s); $(count); $(this->other); $(tag); }
            bool operator<(std::byte b) const noexcept { $(b); }
            void bump();
          private:
            int count; short other;
        };
        void Counter::bump() { $(count); $(*this); }
        auto lambda = [](other::u32 a) mutable -> int { $(a); $(count); };
        void g(void *p) {
            auto q = static_cast<const short *>(p); $(*q); $(u32(1));
            std::pair<int, int> count; $(count);
            for (auto [T, b] : count) $(T);
            $(*reinterpret_cast<char (*)[5]>(p)); std::u32 braced{1}, direct(2); $(braced); $(direct);
        }";
    assert_eq!(sizes(cxx, source), "? 4 2 4 2 1 1 4 ? 1 8 2 4 ? ? 5 4 4");
}

#[test]
fn constants() {
    let source = "enum { A = 1 << 3, B, C = B * 2 }; struct s { char c; int i[4]; }; void h(void);
        void f(int n) { const int k = C; int same = 7, changed = 7, escaped = 7; changed++; g(&escaped);
            $(B); $(k); $(-1u >> 28); $((char)0x180); $(sizeof(struct s) + 'a'); $(same); $(changed);
            $(escaped); $(__builtin_offsetof(struct s, i[2])); $(n); $(1 / 0); $(0 && n); $(h);
            $(__builtin_choose_expr(sizeof(n) == 4, 5, n));
        }";
    let show = |value: Value| match value.constant {
        Some(Constant::Integer(number)) => number.to_string(),
        Some(Constant::Symbol(name)) => name,
        _ => "?".into(),
    };
    let constants: Vec<_> = values(c, source).into_iter().map(show).collect();
    assert_eq!(constants.join(" "), "9 18 15 -128 117 7 ? ? 12 ? ? 0 h 5");
}

#[test]
fn addresses() {
    let source = "struct s { long a, b; } global; void f(struct s *p, int i) { int local[4];
        const char *alias = (char *)p + 2;
        $(p[1].b); $((char *)(p) + 3); $(p[i]); $(global.b); $(local + 1); $(*alias); }";
    let at = |base, offset| Some(Address { base, offset });
    let p = || Base::Pointer("p".into());
    let found = values(c, source);
    assert_eq!(found[0].lives_at, at(p(), Some(24)));
    assert_eq!(found[1].points_to, at(p(), Some(3)));
    assert_eq!(found[2].lives_at, at(p(), None));
    assert_eq!(found[3].lives_at, at(Base::Static("global".into()), Some(8)));
    assert_eq!(found[4].points_to, at(Base::Local("local".into()), Some(4)));
    assert_eq!(found[5].lives_at, at(p(), Some(2)));
}

#[test]
fn register_variables_and_scratch_outputs() {
    let unit = c(r#"register long sp asm("rsp"); int f(int *p) {
        register long a __asm__("%r10") = 1, b; int used;
        asm("" : "=r"((a)), "=r"(b), "=r"(used), "=r"(*p)); return used; }"#);
    let asm = &unit.blocks[0].asm;
    let register = |index: usize| match &asm.operands[index].kind {
        OperandKind::Constrained { register, .. } => register.as_deref(),
        _ => None,
    };
    assert_eq!((unit.blocks.len(), register(0), register(1)), (1, Some("r10"), None));
    assert_eq!(asm.settings.fixed_registers, ["rsp"]);
    let read_later: Vec<_> = asm.operands.iter().map(|operand| operand.value.read_later).collect();
    assert_eq!(read_later, [false, false, true, true].map(Some));
}

#[test]
fn a_later_redeclaration_does_not_hide_a_type() {
    let unit = crate::c(r#"short v; void f(void) { asm("" :: "r"(v)); } extern typeof(v) v;"#);
    assert_eq!(unit.blocks[0].asm.operands[0].value.ty.size, Some(2));
}

#[test]
fn types_are_followed_through_simple_templates() {
    let templates = "template <int N> struct word;
        template <> struct word<2> { typedef short type; };
        template <> struct word<8> { using type = long; };
        template <class T, class U = T> struct pair { typedef U second; static constexpr int size = sizeof(T); };
        namespace lib {
            template <bool, class A, class B> struct choose { typedef A type; };
            template <class A, class B> struct choose<false, A, B> { typedef B type; };
            template <bool C, class A, class B> using choose_t = typename choose<C, A, B>::type;
        }
        template <class T> struct pointee { typedef char type; };
        template <class T> struct pointee<T *> { typedef T type; };
        template <class T> using same = T;
        template <int N> struct endless { typedef typename endless<N + 1>::type type; };
        typedef word<2> half;";
    for (ty, size) in [
        ("word<2>::type", Some(2)),
        ("word<sizeof(void *)>::type", Some(8)),
        ("half::type", Some(2)),
        ("same<same<int>>", Some(4)),
        ("pair<char>::second", Some(1)),
        ("word<pair<short, int>::size>::type", Some(2)),
        ("lib::choose_t<(2 > 1), short, long>", Some(2)),
        ("lib::choose_t<sizeof(int) == 8, short, same<long>>", Some(8)),
        ("pointee<int>::type", Some(1)),
        ("pointee<int *>::type", None),
        ("word<3>::type", None),
        ("endless<0>::type", None),
        ("lib::choose_t<unknown, short, long>", None),
    ] {
        let unit = crate::cxx(&format!(
            r#"{templates} void f({ty} a) {{ {ty} b; asm("" : "=r"(b) : "r"(a), "r"(({ty})0)); }}"#
        ));
        let sizes: Vec<_> = unit.blocks[0].asm.operands.iter().map(|it| it.value.ty.size).collect();
        assert_eq!(sizes, [size; 3], "{ty}");
    }
}
