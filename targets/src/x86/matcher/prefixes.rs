//! Prefixes: those that are bytes, and those in braces that choose among encodings.

use iced_x86::EncodingKind;

/// The groups of prefix, in the order that GNU as writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Wait,
    Segment,
    AddressSize,
    OperandSize,
    Repeat,
    Lock,
    Rex,
}

/// The prefixes of one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Prefixes {
    /// For each [`Group`], its byte or 0.
    bytes: [u8; 7],
    /// `{vex}` or `{evex}`.
    pub(super) encoding: Option<EncodingKind>,
    /// `{vex3}`
    pub(super) long_vex: bool,
    /// `{disp8}` or `{disp32}`, in bytes.
    pub(super) displacement: Option<u8>,
    /// `{load}` or `{store}`: whether the destination is to be the one that could be memory.
    pub(super) store: Option<bool>,
}

impl Prefixes {
    /// Adds a prefix by name. False if it is none.
    pub(crate) fn add_name(&mut self, name: &str, bits: u8) -> bool {
        match name {
            "{vex}" | "{vex2}" => self.encoding = Some(EncodingKind::VEX),
            "{vex3}" => (self.encoding, self.long_vex) = (Some(EncodingKind::VEX), true),
            "{evex}" => self.encoding = Some(EncodingKind::EVEX),
            "{disp8}" => self.displacement = Some(1),
            "{disp16}" | "{disp32}" => self.displacement = Some(4),
            "{load}" | "{store}" => self.store = Some(name == "{store}"),
            "{nooptimize}" => {}
            "wait" => self.bytes[Group::Wait as usize] = 0x9b,
            _ => return byte(name).is_some_and(|byte| self.add_byte(byte, bits)),
        }
        true
    }

    /// Adds a prefix by its encoding. False if it is none.
    pub(crate) fn add_byte(&mut self, byte: u8, bits: u8) -> bool {
        let group = match byte {
            0x26 | 0x2e | 0x36 | 0x3e | 0x64 | 0x65 => Group::Segment,
            0x66 => Group::OperandSize,
            0x67 => Group::AddressSize,
            0xf0 => Group::Lock,
            0xf2 | 0xf3 => Group::Repeat,
            0x40..=0x4f if bits == 64 => Group::Rex,
            _ => return false,
        };
        let slot = &mut self.bytes[group as usize];
        *slot = if group == Group::Rex { *slot | byte } else { byte };
        true
    }

    pub(super) fn remove(&mut self, group: Group) {
        self.bytes[group as usize] = 0;
    }

    pub(crate) fn has(&self, group: Group) -> bool {
        self.bytes[group as usize] != 0
    }

    /// The bytes, in order.
    pub(crate) fn bytes(&self) -> impl Iterator<Item = u8> + use<> {
        self.bytes.into_iter().filter(|&byte| byte != 0)
    }
}

/// The encoding of a prefix that can stand alone.
pub(crate) fn byte(name: &str) -> Option<u8> {
    Some(match name {
        "lock" => 0xf0,
        "rep" | "repe" | "repz" | "xrelease" => 0xf3,
        "repne" | "repnz" | "xacquire" | "bnd" => 0xf2,
        "es" => 0x26,
        "cs" | "hnt" => 0x2e,
        "ss" => 0x36,
        "ds" | "ht" | "notrack" => 0x3e,
        "fs" => 0x64,
        "gs" => 0x65,
        "data16" | "data32" | "word" | "dword" => 0x66,
        "addr16" | "addr32" | "aword" | "adword" => 0x67,
        "{rex}" => 0x40,
        _ => return rex(name.strip_prefix("rex")?),
    })
}

/// `rex.wrxb` and the older `rex64xyz`, with any of their bits.
fn rex(bits: &str) -> Option<u8> {
    let (mut rest, names) = match bits.strip_prefix('.') {
        Some(rest) => (rest, ["w", "r", "x", "b"]),
        None => (bits, ["64", "x", "y", "z"]),
    };
    let mut byte = 0x40;
    for (name, bit) in names.into_iter().zip([8, 4, 2, 1]) {
        if let Some(after) = rest.strip_prefix(name) {
            (rest, byte) = (after, byte | bit);
        }
    }
    rest.is_empty().then_some(byte)
}
