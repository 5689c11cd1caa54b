//! Telling keywords from names.

use std::sync::LazyLock;

use super::Kind;

type List = &'static [(Kind, &'static str)];

const COMMON: List = &[
    (Kind::Asm, "asm __asm __asm__"),
    (Kind::Attribute, "__attribute__ __attribute __declspec _Alignas alignas"),
    (Kind::Typedef, "typedef"),
    (Kind::Static, "static"),
    (Kind::Extern, "extern"),
    (Kind::Register, "register"),
    (Kind::Const, "const __const __const__ constexpr"),
    (Kind::Qualifier, "volatile __volatile __volatile__ inline __inline __inline__ __restrict"),
    (Kind::Qualifier, "__restrict__ _Noreturn __thread _Thread_local thread_local __seg_fs"),
    (Kind::Qualifier, "__seg_gs _Nullable _Nonnull"),
    (Kind::Primitive, "void char short int long float double signed __signed __signed__"),
    (Kind::Primitive, "unsigned _Bool __int128 _Complex __complex__"),
    (Kind::Auto, "auto __auto_type"),
    (Kind::Typeof, "typeof __typeof __typeof__ typeof_unqual __typeof_unqual__"),
    (Kind::Atomic, "_Atomic"),
    (Kind::Record, "struct union"),
    (Kind::Enum, "enum"),
    (Kind::Control, "if for while switch"),
    (Kind::Prefix, "else do __extension__"),
    (Kind::Case, "case"),
    (Kind::Jump, "return goto __label__ _Static_assert static_assert"),
];

const C_ONLY: List = &[(Kind::Qualifier, "restrict")];

const CXX_ONLY: List = &[
    (Kind::Qualifier, "virtual explicit mutable typename consteval constinit friend"),
    (Kind::Typeof, "decltype __decltype"),
    (Kind::Record, "class"),
    (Kind::Control, "catch"),
    (Kind::Prefix, "try export"),
    (Kind::Jump, "throw delete co_return co_yield co_await"),
    (Kind::Namespace, "namespace"),
    (Kind::Template, "template"),
    (Kind::Using, "using"),
    (Kind::OperatorName, "operator"),
];

/// Large enough that few names collide with a keyword.
const SLOTS: usize = 1024;

/// The keywords of one language, as a hash table with linear probing. A `match` is slower.
pub(super) struct Keywords {
    /// Indices into `words`, from 1. 0 is an empty slot.
    slots: [u8; SLOTS],
    words: Vec<(&'static [u8], Kind)>,
}

impl Keywords {
    pub(super) fn of(is_cxx: bool) -> &'static Self {
        static C: LazyLock<Keywords> = LazyLock::new(|| Keywords::new(C_ONLY));
        static CXX: LazyLock<Keywords> = LazyLock::new(|| Keywords::new(CXX_ONLY));
        if is_cxx { &CXX } else { &C }
    }

    fn new(own: List) -> Self {
        let mut table = Self { slots: [0; SLOTS], words: Vec::new() };
        for &(kind, words) in COMMON.iter().chain(own) {
            for word in words.split(' ').map(str::as_bytes) {
                let mut at = slot(word);
                while table.slots[at] != 0 {
                    at = (at + 1) % SLOTS;
                }
                table.words.push((word, kind));
                table.slots[at] = table.words.len() as u8;
            }
        }
        table
    }

    /// The kind of the keyword `word`, else [`Kind::Name`].
    #[inline]
    pub(super) fn kind(&self, word: &[u8]) -> Kind {
        let mut at = slot(word);
        while let Some(index) = self.slots[at].checked_sub(1) {
            match self.words[usize::from(index)] {
                (keyword, kind) if keyword == word => return kind,
                _ => at = (at + 1) % SLOTS,
            }
        }
        Kind::Name
    }
}

/// `word` must not be empty.
#[inline]
fn slot(word: &[u8]) -> usize {
    let sample = [word[0], word[word.len() / 2], word[word.len() - 1], word.len() as u8];
    (u32::from_le_bytes(sample).wrapping_mul(0x9e37_79b1) >> (32 - SLOTS.ilog2())) as usize
}
