//! Control and status registers, fences, caches, and the ways into and out of the kernel.

use super::EffectsBuilder;
use super::forms::{Form, Values};
use crate::effects::{Action, Flags, Flow, Operation, Place, SideEffect, Source, Transfer};

/// The number of a CSR whose effects differ from those of the rest.
pub(super) fn csr_number(name: &str) -> Option<u16> {
    Some(match name {
        "fflags" => 0x001,
        "fcsr" => 0x003,
        "vxsat" => 0x009,
        "vxrm" => 0x00a,
        "vcsr" => 0x00f,
        "seed" => 0x015,
        "sstatus" => 0x100,
        "sie" => 0x104,
        "mstatus" => 0x300,
        "mie" => 0x304,
        "sip" => 0x144,
        "mip" => 0x344,
        "vl" => 0xc20,
        "vtype" => 0xc21,
        _ => {
            let counter = name.strip_prefix('m').unwrap_or(name);
            let is_counter = counter.starts_with("hpmcounter")
                || matches!(
                    counter.strip_suffix('h').unwrap_or(counter),
                    "cycle" | "time" | "instret"
                );
            return is_counter.then_some(0xc00);
        }
    })
}

impl EffectsBuilder<'_> {
    pub(super) fn add_system(&mut self, form: &Form, values: &Values) {
        let name = form.name.as_str();
        if name.starts_with("csr") {
            return self.add_csr_access(name, values);
        }
        self.read_integer(values.rs1, self.xlen);
        self.read_integer(values.rs2, self.xlen);
        self.write_integer(values.rd, None);
        self.effects.side_effect = match name {
            "pause" | "unimp" => None,
            "fence" if values.value.offset == 0 => None,
            "fence" | "fence.tso" => Some(SideEffect::Barrier),
            "ecall" => Some(SideEffect::SystemCall),
            _ => Some(SideEffect::ChangesState),
        };
        match name {
            // A handler may resume after `ebreak`, but it is also how programs stop for good.
            "unimp" | "ebreak" => self.effects.flow = Flow::Trap,
            "sret" | "mret" | "mnret" | "dret" => self.effects.flow = Flow::Switch,
            "ecall" => self.effects.action = Some(Action::EntersKernel),
            // These reach a guest's memory, which the hypervisor may also have mapped.
            _ if name.starts_with("hlv") || name.starts_with("hsv") => {
                let (address, is_store) = (self.address(values), name.starts_with("hsv"));
                self.touch(address, Some(1 << (form.word >> 26 & 3)), !is_store, is_store);
            }
            "wfi" => self.effects.action = Some(Action::Waits),
            "cbo.zero" => {
                let address = self.address(values);
                self.touch(address, None, false, true);
            }
            _ => {}
        }
    }

    fn add_csr_access(&mut self, name: &str, values: &Values) {
        let replaces = name.starts_with("csrrw");
        let source = match name.ends_with('i') {
            true => values.value.as_constant().map(Into::into),
            false => Some(self.source(values.rs1, self.xlen)),
        };
        let writes = replaces || source != Some(0.into());
        let flags = match values.csr {
            Some(0x001 | 0x003) => Flags::FLOAT_EXCEPTIONS,
            Some(0x009 | 0x00a | 0x00f) if writes => Flags::VECTOR_STATE,
            _ => Flags::NONE,
        };
        let is_followed = flags == Flags::FLOAT_EXCEPTIONS;
        self.read_integer(values.rs1, self.xlen);
        self.write_integer(values.rd, is_followed.then_some(Operation::Copy(Place::Flags.into())));
        if values.rd != 0 && is_followed {
            self.effects.flags_read = flags;
        }
        if writes {
            self.effects.flags_written = flags;
            self.effects.action =
                self.effects.action.or(interrupt_action(name, values.csr, source));
            match source {
                Some(source) if replaces && is_followed => {
                    self.effects.transfers.push(Transfer::copy(Place::Flags, source));
                }
                _ => self.effects.flags_maybe_kept = flags,
            }
        }
        self.effects.side_effect = Some(match values.csr {
            _ if writes => SideEffect::ChangesState,
            Some(0x015 | 0x144 | 0x344 | 0xb00..=0xb9f | 0xc00..=0xc1f | 0xc80..=0xc9f) => {
                SideEffect::Varies
            }
            _ => SideEffect::ReadsEnvironment,
        });
    }
}

/// What writing `source` to a CSR does to the interrupt-enable bits.
fn interrupt_action(name: &str, csr: Option<u16>, source: Option<Source>) -> Option<Action> {
    let enables: i64 = match csr? {
        // `SIE` and `MIE`, in `sstatus` and `mstatus`.
        0x100 | 0x300 => 0b1010,
        0x104 | 0x304 => -1,
        _ => return None,
    };
    match (name.trim_end_matches('i'), source) {
        ("csrrw", _) => Some(Action::SetsInterruptMask),
        (_, Some(Source::Constant(bits))) if bits & enables == 0 => None,
        // A register may well hold other bits of the status, such as those of the FPU.
        (_, Some(Source::Place(_)) | None) if enables != -1 => Some(Action::SetsInterruptMask),
        ("csrrc", _) => Some(Action::MasksInterrupts),
        _ => Some(Action::UnmasksInterrupts),
    }
}
