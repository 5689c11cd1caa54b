//! The instructions of AArch64, by class. Those on SVE's registers have a table of their own.

use std::sync::LazyLock;

use self::Class::*;
use crate::arm_family::analysis::{Direction, Index, Row, index};
use crate::effects::{Flow, SideEffect};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    /// Computes its first operand from the others. Holds a set of the traits below.
    Compute(u16),
    MoveWide,
    InsertBits,
    TakeAddress,
    /// Moves each register to or from consecutive memory.
    Move(Direction),
    StoreExclusive,
    /// `ldadd` and `swp`: an operand, a register for the old value, an address.
    Fetch,
    /// `stadd`: the registers are only read.
    Update,
    /// `swpp`: each register gives an operand, and gets the old value.
    Exchange,
    CompareAndSwap,
    Structure(Direction),
    Prefetch,
    PrefetchRange,
    /// The steps of `memcpy` and `memset`.
    Block,
    /// Works on the tags of memory, and on so many of its bytes; at the most, on a number that the
    /// CPU picks.
    Tag(u32),
    Jump,
    Call,
    Return,
    TestAndBranch,
    /// Signs or checks `x30` or `x17`.
    Authenticate,
    Hint,
    SystemCall,
    ReadSystem,
    WriteSystem,
    SwitchStreaming,
    /// Reads its registers, if any, and does this.
    Other(Flow, Option<SideEffect>),
}

/// The first operand is read too.
pub(super) const MERGES: u16 = 1;
/// The first operand is only read.
pub(super) const COMPARES: u16 = 1 << 1;
pub(super) const SETS_FLAGS: u16 = 1 << 2;
pub(super) const USES_CARRY: u16 = 1 << 3;
/// The last operand is a condition.
pub(super) const CONDITIONAL: u16 = 1 << 4;
/// It may set the sticky bits of FPSR.
pub(super) const STICKY: u16 = 1 << 5;
/// Its general registers are all `w` or all `x`.
pub(super) const UNIFORM: u16 = 1 << 6;
/// It reads only the upper half of its narrower vectors.
pub(super) const WIDENS_UPPER: u16 = 1 << 7;
/// It writes only the upper half of its result.
pub(super) const NARROWS_UPPER: u16 = 1 << 8;
/// It changes only some of the flags.
pub(super) const EDITS_FLAGS: u16 = 1 << 9;

const CHANGES_STATE: Class = Other(Flow::Next, Some(SideEffect::ChangesState));

pub(super) static INSTRUCTIONS: LazyLock<Index<Class>> = LazyLock::new(|| index(ROWS));

#[rustfmt::skip]
static ROWS: &[Row<Class>] = &[
    // Integers, and the vector instructions of the same names.
    (Compute(UNIFORM), 2..=2, "mov mvn neg abs cls clz cnt ctz rbit rev rev16 rev32 rev64"),
    (Compute(UNIFORM), 2..=3, "orr bic"),
    (Compute(UNIFORM), 3..=3, "add sub and eor eon orn {lsl,lsr,asr,ror}{,v} mul mneg {s,u}div
        {s,u}mulh {s,u}{max,min} {add,sub}pt"),
    (Compute(UNIFORM), 4..=4, "madd msub m{add,sub}pt extr {s,u}{bfm,bfx,bfiz}"),
    (Compute(UNIFORM | SETS_FLAGS), 2..=2, "negs"),
    (Compute(UNIFORM | SETS_FLAGS), 3..=3, "adds subs ands bics subps"),
    (Compute(UNIFORM | USES_CARRY), 2..=2, "ngc"),
    (Compute(UNIFORM | USES_CARRY), 3..=3, "adc sbc"),
    (Compute(UNIFORM | USES_CARRY | SETS_FLAGS), 2..=2, "ngcs"),
    (Compute(UNIFORM | USES_CARRY | SETS_FLAGS), 3..=3, "adcs sbcs"),
    (Compute(UNIFORM | COMPARES | SETS_FLAGS), 2..=2, "cmp cmn tst cmpp"),
    (Compute(UNIFORM | COMPARES | SETS_FLAGS | CONDITIONAL), 4..=4, "ccmp ccmn"),
    (Compute(UNIFORM | CONDITIONAL), 2..=2, "cset csetm"),
    (Compute(UNIFORM | CONDITIONAL), 3..=3, "cinc cinv cneg"),
    (Compute(UNIFORM | CONDITIONAL), 4..=4, "csel csinc csinv csneg fcsel"),
    (Compute(COMPARES | EDITS_FLAGS), 0..=0, "cfinv axflag xaflag"),
    (Compute(COMPARES | EDITS_FLAGS), 1..=1, "setf8 setf16"),
    (Compute(COMPARES | EDITS_FLAGS), 3..=3, "rmif"),
    (Compute(0), 2..=2, "{s,u}xt{b,h,w} rdvl rdsvl"),
    (Compute(0), 1..=3, "cnt{b,h,w,d}"),
    (Compute(0), 2..=3, "irg"),
    (Compute(0), 3..=3, "crc32{,c}{b,h,w,x} {s,u}mnegl gmi subp pacga add{,s}{vl,pl}"),
    (Compute(0), 4..=4, "{s,u}m{add,sub}l addg subg"),
    (Compute(MERGES), 1..=1, "{pac,aut}{i,d}z{a,b} xpaci xpacd"),
    (Compute(MERGES), 2..=2, "{pac,aut}{i,d}{a,b}"),
    (Compute(MERGES), 1..=3, "{inc,dec}{b,h,w,d}"),
    (MoveWide, 2..=2, "movz movn movk"),
    (InsertBits, 3..=3, "bfc"),
    (InsertBits, 4..=4, "bfi bfxil bfm"),
    (TakeAddress, 2..=2, "adr adrp"),

    // Floating point.
    (Compute(0), 2..=2, "fmov fabs fneg"),
    (Compute(STICKY), 2..=2, "fsqrt frecpe frecpx frsqrte frint{a,i,m,n,p,x,z} frint{32,64}{x,z}
        fcvt fcvt{a,m,n,p}{s,u} fcvtl fcvtxn bfcvt bfcvtn f{max,min}{,nm}v"),
    (Compute(STICKY), 2..=3, "{s,u}cvtf fcvtz{s,u} fcvtn faddp f{max,min}{,nm}p"),
    (Compute(STICKY), 3..=3, "fadd fsub fmul fmulx fnmul fdiv fabd f{max,min}{,nm} frecps frsqrts
        fcm{eq,ge,gt,le,lt} fac{ge,gt} fa{max,min} fscale"),
    (Compute(STICKY), 4..=4, "f{,n}m{add,sub} fcadd"),
    (Compute(STICKY | MERGES), 3..=3, "fml{a,s} fml{a,s}l{,2} bfdot bfmlal{b,t} bfmmla fdot fmmla
        fmlal{b,t} fmlall{b,t}{b,t}"),
    (Compute(STICKY | MERGES), 4..=4, "fcmla"),
    (Compute(STICKY | WIDENS_UPPER), 2..=2, "fcvtl2"),
    (Compute(STICKY | NARROWS_UPPER), 2..=3, "fcvtn2 fcvtxn2 bfcvtn2"),
    (Compute(STICKY | SETS_FLAGS), 2..=2, "fjcvtzs"),
    (Compute(STICKY | COMPARES | SETS_FLAGS), 2..=2, "fcmp fcmpe"),
    (Compute(STICKY | COMPARES | SETS_FLAGS | CONDITIONAL), 4..=4, "fccmp fccmpe"),

    // Vectors.
    (Compute(0), 2..=2, "movi mvni dup ins smov umov not xtn {s,u}xtl addv {s,u}addl{p,v}
        {s,u}{max,min}v urecpe ursqrte"),
    (Compute(0), 2..=3, "addp"),
    (Compute(0), 3..=3, "cm{eq,ge,gt,hi,hs,le,lt,tst} {s,u}abd{,l} {s,u}{add,sub}{l,w}
        {s,u}{h,rh}add {s,u}hsub {s,u}{max,min}p {s,u,p}mull pmul shl {,s,u}shll {s,u}{,r}sh{l,r}
        {,r}shrn {,r}{add,sub}hn {trn,uzp,zip}{1,2} tbl luti{2,4}"),
    (Compute(0), 4..=4, "ext"),
    (Compute(MERGES), 2..=2, "{s,u}adalp"),
    (Compute(MERGES), 3..=3, "mla mls {s,u}ml{a,s}l {s,u}aba{,l} {s,u}{,r}sra sli sri bsl bit bif
        tbx {s,u,su,us}dot {s,u,us}mmla"),
    (Compute(WIDENS_UPPER), 2..=2, "{s,u}xtl2"),
    (Compute(WIDENS_UPPER), 3..=3, "{s,u}abdl2 {s,u}{add,sub}{l,w}2 {s,u,p}mull2 {,s,u}shll2"),
    (Compute(WIDENS_UPPER | MERGES), 3..=3, "{s,u}ml{a,s}l2 {s,u}abal2"),
    (Compute(NARROWS_UPPER), 2..=2, "xtn2"),
    (Compute(NARROWS_UPPER), 3..=3, "{,r}shrn2 {,r}{add,sub}hn2"),
    (Compute(STICKY), 2..=2, "sqabs sqneg {s,u}qxtn sqxtun"),
    (Compute(STICKY), 3..=3, "{s,u}q{add,sub} {s,u}q{,r}shl sqshlu {s,u}q{,r}shrn sq{,r}shrun
        sq{,r}dmulh sqdmull"),
    (Compute(STICKY | MERGES), 2..=2, "suqadd usqadd"),
    (Compute(STICKY | MERGES), 3..=3, "sqdml{a,s}l sqrdml{a,s}h"),
    (Compute(STICKY | WIDENS_UPPER), 3..=3, "sqdmull2"),
    (Compute(STICKY | WIDENS_UPPER | MERGES), 3..=3, "sqdml{a,s}l2"),
    (Compute(STICKY | NARROWS_UPPER), 2..=2, "{s,u}qxtn2 sqxtun2"),
    (Compute(STICKY | NARROWS_UPPER), 3..=3, "{s,u}q{,r}shrn2 sq{,r}shrun2"),

    // Cryptography.
    (Compute(0), 2..=2, "aesmc aesimc sha1h"),
    (Compute(0), 3..=3, "rax1 sm4ekey"),
    (Compute(0), 4..=4, "eor3 bcax xar sm3ss1"),
    (Compute(MERGES), 2..=2, "aese aesd sha1su1 sha{256,512}su0 sm4e"),
    (Compute(MERGES), 3..=3, "sha1{c,m,p,su0} sha{256,512}{h,h2,su1} sm3partw{1,2} sm3tt{1,2}{a,b}"),

    // Memory.
    (Move(Direction::Load), 2..=2, "ld{,u,t,apu}r{,b,h,sb,sh,sw} ld{a,ap,la,x,ax}r{,b,h} ldra{a,b}
        ld{,a}txr"),
    (Move(Direction::Load), 3..=3, "ld{,t}{,n}p ldpsw ldxp ldaxp ldiapp"),
    (Move(Direction::Store), 2..=2, "st{,u,t,l,ll,lu}r{,b,h}"),
    (Move(Direction::Store), 3..=3, "st{,t}{,n}p stgp stilp"),
    (StoreExclusive, 3..=3, "st{,l}xr{,b,h} st{,l}txr"),
    (StoreExclusive, 4..=4, "st{,l}xp"),
    (Fetch, 3..=3, "{swp,ldadd,ldclr,ldeor,ldset,ldsmax,ldsmin,ldumax,ldumin}{,a,l,al}{,b,h}
        ld{,b}f{add,max,min,maxnm,minnm}{,a,l,al} {swpt,ldtadd,ldtclr,ldtset}{,a,l,al}"),
    (Update, 2..=2, "st{add,clr,eor,set,smax,smin,umax,umin}{,l}{,b,h}
        st{,b}f{add,max,min,maxnm,minnm}{,l} stt{add,clr,set}{,l}"),
    (Exchange, 3..=3, "{swp,ldclr,ldset}p{,a,l,al}"),
    (CompareAndSwap, 3..=3, "cas{,a,l,al}{,b,h,t}"),
    (CompareAndSwap, 5..=5, "casp{,a,l,al}{,t}"),
    (Structure(Direction::Load), 2..=2, "ld{1,2,3,4}{,r} ldap1"),
    (Structure(Direction::Store), 2..=2, "st{1,2,3,4} stl1"),
    (Prefetch, 2..=2, "prfm prfum"),
    (PrefetchRange, 3..=3, "rprfm"),
    (Block, 3..=3, "cpy{,f}{p,m,e}{,wt,rt,t}{,wn,rn,n} set{,g}{p,m,e}{,t}{,n}"),
    (Tag(0), 2..=2, "ldg ldgm stg st2g stgm"),
    (Tag(u32::MAX), 2..=2, "stzgm"),
    (Tag(16), 2..=2, "stzg"),
    (Tag(32), 2..=2, "stz2g"),

    // Control.
    (Jump, 1..=1, "b br bra{a,b}z"),
    (Jump, 2..=2, "bra{a,b}"),
    (Call, 1..=1, "bl blr blra{a,b}z"),
    (Call, 2..=2, "blra{a,b}"),
    (Return, 0..=1, "ret reta{a,b}"),
    (TestAndBranch, 2..=2, "cbz cbnz"),
    (TestAndBranch, 3..=3, "tbz tbnz cb{,b,h}{eq,ne,gt,ge,lt,le,hi,hs,lo,ls}"),
    (Other(Flow::Switch, None), 0..=0, "eret ereta{a,b} drps"),
    (Other(Flow::Trap, None), 1..=1, "brk udf"),

    // The system.
    (Authenticate, 0..=0, "{pac,aut}i{a,b}{sp,z,1716} xpaclri"),
    (Hint, 1..=1, "hint chkfeat"),
    (SystemCall, 1..=1, "svc hvc smc hlt"),
    (ReadSystem, 2..=2, "mrs"),
    (ReadSystem, 3..=3, "mrrs"),
    (ReadSystem, 5..=5, "sysl"),
    (WriteSystem, 2..=2, "msr dc"),
    (SwitchStreaming, 0..=1, "smstart smstop"),
    (Other(Flow::Next, None), 0..=0, "nop yield csdb sb ssbb pssbb esb dgh clrbhb"),
    (Other(Flow::Next, None), 0..=1, "isb bti psb tsb gcsb"),
    (Other(Flow::Next, Some(SideEffect::Barrier)), 1..=1, "dmb dsb"),
    (CHANGES_STATE, 0..=0, "wfe wfi sev sevl"),
    (CHANGES_STATE, 0..=1, "clrex wfet wfit dcps{1,2,3}"),
    (CHANGES_STATE, 1..=3, "ic at tlbi tlbip cfp dvp cpp cosp brb msrr"),
    (CHANGES_STATE, 4..=6, "sys sysp"),
];
