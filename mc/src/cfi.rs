//! Call frame information.

use crate::Expr;

/// One `.cfi_*` directive. Registers are DWARF numbers; offsets are in bytes, as written.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Cfi {
    /// `.cfi_startproc`
    Start {
        /// Whether the CPU's usual initial rules are left out.
        simple: bool,
    },
    /// `.cfi_endproc`
    End,
    /// `.cfi_def_cfa register, offset`
    DefineCfa(u32, i64),
    /// `.cfi_def_cfa_register register`
    CfaRegister(u32),
    /// `.cfi_def_cfa_offset offset`
    CfaOffset(i64),
    /// `.cfi_adjust_cfa_offset change`
    AdjustCfaOffset(i64),
    /// `.cfi_offset register, offset`: saved at this offset from the frame address.
    Offset(u32, i64),
    /// `.cfi_rel_offset register, offset`: saved at this offset from the frame address's register.
    RelativeOffset(u32, i64),
    /// `.cfi_val_offset register, offset`: its value is the frame address plus this offset.
    ValueOffset(u32, i64),
    /// `.cfi_register register, holder`
    Register(u32, u32),
    /// `.cfi_restore register`
    Restore(u32),
    /// `.cfi_undefined register`
    Undefined(u32),
    /// `.cfi_same_value register`
    SameValue(u32),
    /// `.cfi_remember_state`
    RememberState,
    /// `.cfi_restore_state`
    RestoreState,
    /// `.cfi_return_column register`
    ReturnColumn(u32),
    /// `.cfi_signal_frame`
    SignalFrame,
    /// `.cfi_window_save` or `.cfi_negate_ra_state`, which share an encoding.
    NegateReturnAddressState,
    /// `.cfi_escape`: the bytes of raw DWARF instructions.
    Escape(Vec<Expr>),
    /// `.cfi_personality encoding, routine`. The encoding 0xff has no routine.
    Personality(u8, Option<Expr>),
    /// `.cfi_lsda encoding, table`. The encoding 0xff has no table.
    Lsda(u8, Option<Expr>),
}
