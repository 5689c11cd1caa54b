//! SVE and SME, with vectors taken at their smallest: a `z` register is its `v` register.
//!
//! SME's matrix and its table count as the machine's state, since no compiler keeps a variable there.

pub(super) mod encodings;

use std::sync::LazyLock;

use asmlens_mc::{Operand, OperandKind, Register};

use self::Class::*;
use super::{Analysis, whole};
use crate::aarch64::machine::AArch64Machine;
use crate::aarch64::register::{NamedRegister, RegisterKind};
use crate::aarch64::vector::is_tile;
use crate::arm_family::analysis::{Direction, Index, RegisterFile, Result, Row, index};
use crate::effects::{Access, Address, Flags, SideEffect, Slice, Unmatched, When};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    /// Computes its first operand from the others. Most name it again, if they read it.
    Compute,
    /// Reads its first operand too.
    Accumulate,
    /// Computes a predicate, and sets the flags by it.
    Compare,
    /// Only sets the flags.
    Test,
    /// `ctermeq` and `ctermne`.
    Terminate,
    Move(Direction),
    /// Only reads registers.
    Other,
}

static INSTRUCTIONS: LazyLock<Index<Class>> = LazyLock::new(|| index(ROWS));

#[rustfmt::skip]
static ROWS: &[Row<Class>] = &[
    (Compute, 1..=5, "mov movprfx dup dupm dupq cpy sel index adr ext extq splice compact rev rev{b,h,w,d}
        rbit {trn,uzp,zip}{1,2} {uzp,zip}q{1,2} tbl tblq {s,u,p}unpk{lo,hi} {,c}last{a,b} {s,u}xt{b,h,w}
        add sub subr abs neg mul pmul {s,u}mulh {s,u}div{,r} {s,u}{max,min}{,p,v,qv} {s,u}abd addp
        {s,u}addv addqv {and,eor,or}{v,qv} and bic eor eon orr orn nand nor not cnot cls clz cnt cntp
        {lsl,lsr,asr}{,r} asrd {s,u}{,r}hadd {s,u}hsub{,r} {s,u}q{add,sub,subr} suqadd usqadd sqabs
        sqneg {s,u}{q,r,qr}shl{,r} sqshlu {s,u}rshr sq{,r}dmulh urecpe ursqrte cadd sqcadd
        {s,u}{abdl,addl,addw,subl,subw,mull,shll}{b,t} s{add,sub}lbt ssubltb pmull{b,t} sqdmull{b,t}
        {,r}{add,sub}hnb {,r}shrnb {s,u}q{,r}shrnb sq{,r}shrunb {s,u}qxtnb sqxtunb
        bdep bext bgrp bcax bsl bsl{1,2}n nbsl eor3 xar rax1 histcnt histseg aes{e,d,mc,imc} sm4e sm4ekey
        ptrue pfalse rdffr brk{a,b,n,pa,pb}
        fmov fdup fcpy fabs fneg fabd fadd fadda faddp fadd{v,qv} fsub{,r} fmul fmulx fdiv{,r} fcadd
        f{max,min}{,nm}{,p,v,qv} fscale fsqrt flogb fexpa ftmad ftsmul ftssel frecp{e,s,x} frsqrt{e,s}
        frint{a,i,m,n,p,x,z} fcvt fcvt{x,lt,zs,zu} {s,u}cvtf bfcvt bf{add,sub,mul} bf{max,min}{,nm}
        fcm{eq,ge,gt,le,lt,ne,uo} fac{ge,gt,le,lt}
        mova movaz movt psel pext luti{2,4,6} zip uzp {s,u}unpk {s,u}qcvt{,n} sqcvtu{,n} {s,u}qrshr{,n}
        sqrshru{,n} {,b}fcvtn fcvtl {,b}f{1,2}cvt{,l,lt} fcvtnb famax famin bfscale expand firstp lastp"),
    (Accumulate, 1..=5, "mla mls mad msb {s,u}aba {s,u}adalp {s,u}{,r}sra sli sri insr tbx tbxq
        {s,u,su,us,c}dot {s,u,us}mmla cmla sqrdcmlah sqrdml{a,s}h {adc,sbc}l{b,t} eorbt eortb
        {s,u}{abal,mlal,mlsl}{b,t} sqdml{a,s}l{b,t,bt} {s,u,f,bf}clamp
        {,r}{add,sub}hnt {,r}shrnt {s,u}q{,r}shrnt sq{,r}shrunt {s,u}qxtnt sqxtunt
        {,sq,uq}{inc,dec}{b,h,w,d,p}
        f{,n}m{la,ls,ad,sb} fcmla {,b}fml{a,s}l{b,t} bfml{a,s} {,b}fdot {,b}fmmla fcvt{,x}nt bfcvtnt"),
    (Compare, 1..=4, "cmp{eq,ne,ge,gt,le,lt,hi,hs,lo,ls} match nmatch while{ge,gt,le,lt,hi,hs,lo,ls,rw,wr}
        {and,bic,eor,orr,orn,nand,nor,not,mov}s brk{a,b,n,pa,pb}s ptrues pfirst pnext rdffrs"),
    (Test, 2..=2, "ptest"),
    (Terminate, 2..=2, "ctermeq ctermne"),
    (Move(Direction::Load), 2..=3, "ldr ld{,ff,nf,nt}1{b,h,w,d,sb,sh,sw} ld1r{b,h,w,d,sb,sh,sw}
        ld1r{q,o}{b,h,w,d} ld{2,3,4}{b,h,w,d,q} ld1q"),
    (Move(Direction::Store), 2..=3, "str st{1,2,3,4}{b,h,w,d,q} stnt1{b,h,w,d}"),
    (Other, 0..=3, "prf{b,h,w,d} setffr wrffr"),
];

fn kind(register: Register) -> RegisterKind {
    NamedRegister::from(register).kind
}

/// The registers that an operand names.
fn registers(operand: &Operand) -> Vec<Register> {
    match &operand.kind {
        OperandKind::Register(register) => vec![*register],
        OperandKind::RegisterList(list) => list.iter().collect(),
        OperandKind::Memory(memory) => memory.base.into_iter().chain(memory.index).collect(),
        _ => Vec::new(),
    }
}

fn slices(operand: &Operand) -> impl Iterator<Item = Slice> + use<> {
    registers(operand).into_iter().filter_map(AArch64Machine::slice)
}

fn is_matrix(operand: &Operand) -> bool {
    matches!(&operand.kind, OperandKind::Keyword(word) if is_tile(word.as_bytes()))
}

impl Analysis<'_> {
    /// Whether the instruction belongs to SVE or SME, and not to the table of the others.
    pub(super) fn is_scalable(&self) -> bool {
        let mut named = self.operands.iter().flat_map(registers);
        named.any(|register| {
            matches!(kind(register), RegisterKind::Z | RegisterKind::P | RegisterKind::Pn)
        }) || self.operands.iter().any(is_matrix) && !self.name.starts_with("smst")
            || ["sqinc", "sqdec", "uqinc", "uqdec", "cterm", "setffr", "zero"]
                .iter()
                .any(|start| self.name.starts_with(start))
    }

    pub(super) fn scalable(&mut self) -> Result {
        let found = INSTRUCTIONS.get(self.name.as_bytes());
        let found = found.filter(|row| row.1.contains(&self.count())).map(|row| row.0);
        let targets_matrix = self.operands.first().is_some_and(is_matrix) || self.name == "zero";
        let class = match found {
            Some(class @ Move(_)) => class,
            // Whatever it computes, its registers are all sources.
            _ if targets_matrix => Other,
            Some(class) => class,
            None => {
                return Err(Unmatched::Unknown(format!("SVE or SME instruction `{}`", self.name)));
            }
        };
        if targets_matrix && class != Move(Direction::Store) || self.name == "movaz" {
            self.effects.side_effect = Some(SideEffect::ChangesState);
        } else if self.operands.iter().any(is_matrix) {
            self.effects.side_effect = Some(SideEffect::ReadsEnvironment);
        }
        let has_result = matches!(class, Compute | Accumulate | Compare | Move(Direction::Load));
        let cancels = matches!(self.name, "eor" | "sub" | "bic")
            && class == Compute
            && matches!(self.operands, [_, left, right] if left.kind == right.kind);
        if !cancels {
            let sources = &self.operands[usize::from(has_result && class != Accumulate)..];
            sources.iter().flat_map(slices).for_each(|slice| self.read(slice));
        }
        let selectors = self.operands.iter().filter_map(|operand| operand.selector);
        selectors.filter_map(AArch64Machine::slice).for_each(|slice| self.read(slice));
        for result in self.operands.iter().take(has_result.into()).flat_map(slices) {
            // Inactive elements are kept, but often there are none.
            if self.operands.iter().any(|operand| operand.merging) {
                self.effects.reads.push(Access::named(result).only(When::Sometimes));
            }
            self.write(whole(result));
        }
        match class {
            Compare | Test => self.effects.flags_written = Flags::NZCV,
            Terminate => {
                self.effects.flags_read = Flags::CARRY;
                self.effects.flags_written = Flags::SIGN | Flags::OVERFLOW;
            }
            Move(direction) => {
                let base =
                    self.memory(self.count() - 1)?.base.filter(|&it| kind(it) == RegisterKind::X);
                let base = base.and_then(AArch64Machine::slice);
                self.access(Address { base, inexact: true, ..Address::default() }, None, direction);
            }
            _ => {}
        }
        let is_exact =
            matches!(self.name, "fmov" | "fdup" | "fcpy" | "fabs" | "fneg" | "fexpa" | "ftssel");
        if (self.name.starts_with('f')
            || self.name.starts_with("bf")
            || self.name.ends_with("cvtf"))
            && !is_exact
            && !targets_matrix
        {
            self.may_set(Flags::FLOAT_EXCEPTIONS);
        }
        Ok(())
    }
}
