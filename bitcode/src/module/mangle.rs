//! From a name in the IR to the name that the assembler and the linker see.

use super::{AttributeKind, CallingConvention, GlobalId, Linkage, Mangling, Module};
use crate::error::Result;
use std::borrow::Cow;

impl Mangling {
    /// What stands before every C name.
    pub fn global_prefix(self) -> &'static str {
        if matches!(self, Self::MachO | Self::CoffX86) { "_" } else { "" }
    }

    /// What stands before a name that stays out of the symbol table.
    pub(crate) fn private_prefix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Elf | Self::Coff => ".L",
            Self::MachO | Self::CoffX86 => "L",
            Self::Mips => "$",
            Self::Xcoff => "L..",
            Self::Goff => "L#",
        }
    }
}

impl<'a> Module<'a> {
    /// The name by which assembly and the linker know a global; empty if it has no name.
    ///
    /// A leading `\x01` turns mangling off. Otherwise the name takes the data layout's prefixes,
    /// and on Windows the decoration of its calling convention.
    pub fn symbol_name(&self, id: GlobalId) -> Result<Cow<'a, [u8]>> {
        let (name, mangling) = (self[id].name, self.data_layout.mangling());
        match name {
            [] => return Ok(name.into()),
            [1, verbatim @ ..] => return Ok(verbatim.into()),
            _ => {}
        }
        let is_coff = matches!(mangling, Mangling::Coff | Mangling::CoffX86);
        let (prefix, suffix) = match mangling {
            _ if is_coff && name[0] == b'?' => ("", String::new()),
            _ if is_coff => self.decoration(id, mangling)?,
            _ => (mangling.global_prefix(), String::new()),
        };
        let is_private = self[id].linkage == Linkage::Private;
        let private = if is_private { mangling.private_prefix() } else { "" };
        if private.is_empty() && prefix.is_empty() && suffix.is_empty() {
            return Ok(name.into());
        }
        Ok([private.as_bytes(), prefix.as_bytes(), name, suffix.as_bytes()].concat().into())
    }

    /// What Windows puts before and after a function's name.
    fn decoration(&self, id: GlobalId, mangling: Mangling) -> Result<(&'static str, String)> {
        let plain = (mangling.global_prefix(), String::new());
        let Some(target) = self.base_object(id)? else { return Ok(plain) };
        let Some(function) = self[target].function() else { return Ok(plain) };
        let (prefix, separator) = match (function.calling_convention, mangling) {
            (CallingConvention::X86_VECTORCALL, _) => ("", "@"),
            (CallingConvention::X86_STDCALL, Mangling::CoffX86) => ("_", ""),
            (CallingConvention::X86_FASTCALL, Mangling::CoffX86) => ("@", ""),
            _ => return Ok(plain),
        };
        let (_, parameters, variadic) = self.types()?.signature(self[target].value_type)?;
        let attributes = self.attributes(function.attributes)?;
        let (mut bytes, mut count) = (0u64, 0);
        for (index, &parameter) in parameters.iter().enumerate() {
            let attributes = attributes.parameter(index);
            if attributes.has(AttributeKind::STRUCT_RETURN) {
                continue;
            }
            let copied =
                [AttributeKind::BY_VALUE, AttributeKind::IN_ALLOCA, AttributeKind::PREALLOCATED]
                    .into_iter()
                    .find_map(|kind| attributes.type_of(kind));
            let size = self.size_of(copied.unwrap_or(parameter))?.unwrap_or(0);
            let slots = size.checked_next_multiple_of(self.data_layout.pointer_size());
            bytes = bytes.saturating_add(slots.unwrap_or(u64::MAX));
            count += 1;
        }
        let has_count = !variadic || count == 0;
        Ok((prefix, if has_count { format!("{separator}@{bytes}") } else { separator.into() }))
    }
}
