//! The table that the build script made, by mnemonic.

use iced_x86::{OpKind, Register};

use super::form::{Bank, ENTRY_SIZE, FORM_SIZE, Form, Kind, NAME_SIZE, Slot};

static NAMES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/x86_names.bin"));
static FORMS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/x86_forms.bin"));
static SLOTS: &[Slot] = include!(concat!(env!("OUT_DIR"), "/x86_slots.rs"));

/// The forms of a lower-case mnemonic, in the assembler's order of preference.
pub(super) fn forms(mnemonic: &str) -> impl ExactSizeIterator<Item = Form> + Clone + use<> {
    records(mnemonic.as_bytes()).unwrap_or_default().iter().map(Form::read)
}

fn records(mnemonic: &[u8]) -> Option<&'static [[u8; FORM_SIZE]]> {
    let mut key = [0; NAME_SIZE];
    key.get_mut(..mnemonic.len())?.copy_from_slice(mnemonic);
    let (entries, _) = NAMES.as_chunks::<ENTRY_SIZE>();
    // As numbers, names compare without a call.
    let rank = |name: &[u8]| {
        let (head, tail) = name[..NAME_SIZE].split_first_chunk()?;
        Some((u128::from_be_bytes(*head), u32::from_be_bytes(*tail.first_chunk()?)))
    };
    let entry = &entries[entries.binary_search_by_key(&rank(&key), |entry| rank(entry)).ok()?];
    let word = |at: usize| usize::from(u16::from_le_bytes([entry[at], entry[at + 1]]));
    Some(&FORMS.as_chunks().0[word(NAME_SIZE)..][..word(NAME_SIZE + 2)])
}

impl Form {
    /// Whether any of these flags is set.
    pub(super) fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    pub(super) fn slots(&self) -> impl DoubleEndedIterator<Item = &'static Slot> + Clone {
        self.slots[..usize::from(self.slot_count)].iter().map(|&index| &SLOTS[usize::from(index)])
    }

    /// The slots that appear in the text, in Intel's order.
    pub(super) fn written(&self) -> impl DoubleEndedIterator<Item = &'static Slot> + Clone {
        self.slots().filter(|slot| slot.written)
    }
}

impl Bank {
    pub(super) fn contains(self, register: Register) -> bool {
        match self {
            Self::Gpr8 => register.is_gpr8(),
            Self::Gpr16 => register.is_gpr16(),
            Self::Gpr32 => register.is_gpr32(),
            Self::Gpr64 => register.is_gpr64(),
            Self::Segment => register.is_segment_register(),
            Self::Control => register.is_cr(),
            Self::Debug => register.is_dr(),
            Self::Test => register.is_tr(),
            Self::X87 => register.is_st(),
            Self::Mmx => register.is_mm(),
            Self::Xmm => register.is_xmm(),
            Self::Ymm => register.is_ymm(),
            Self::Zmm => register.is_zmm(),
            Self::Mask => register.is_k(),
            Self::Bound => register.is_bnd(),
            Self::Tile => register.is_tmm(),
        }
    }
}
