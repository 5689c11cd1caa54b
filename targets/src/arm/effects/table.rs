//! The instructions of 32-bit Arm and Thumb, by class, with their names from before unified syntax.
//! The vectors of microcontrollers are in `mve`, and iWMMXt is left out.

use std::sync::LazyLock;

use self::Class::*;
use crate::arm_family::analysis::{Direction, Index, Row, index};
use crate::effects::{Flow, SideEffect};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    /// Computes its first operand from the others. Holds a set of the traits below.
    Compute(u16),
    /// `movt`, `bfi` and `bfc`.
    InsertBits,
    TakeAddress,
    /// `vmov`, in all its shapes.
    VectorMove,
    /// Moves one register or a pair to or from memory.
    Move(Direction),
    StoreExclusive,
    Swap,
    /// `ldm`, `push` and their like.
    Multiple(Direction),
    Structure(Direction),
    Prefetch,
    Jump,
    Call,
    TestAndBranch,
    TableBranch,
    /// The start or the end of a loop that counts in `lr`.
    Loop,
    SystemCall,
    /// `srs` and `rfe`.
    ExceptionFrame(Direction),
    /// `vlstm` and `vlldm`.
    FloatState(Direction),
    ReadSystem,
    WriteSystem,
    /// `mcr`, `mrc` and their like.
    Coprocessor(Direction),
    /// `ldc` and `stc`.
    CoprocessorMemory(Direction),
    /// Reads its registers, if any, and does this.
    Other(Flow, Option<SideEffect>),
}

/// The results are read too.
pub(super) const MERGES: u16 = 1;
/// There is no result.
pub(super) const COMPARES: u16 = 1 << 1;
/// The first two operands are results.
pub(super) const TWO_RESULTS: u16 = 1 << 2;
/// With the fewest operands allowed, the first is also a source: `add r0, #1`.
pub(super) const SHORTENS: u16 = 1 << 3;
/// With an `s`, or as a comparison, it sets N, Z, C and V.
pub(super) const ARITHMETIC: u16 = 1 << 4;
/// With an `s`, or as a comparison, it sets N and Z, and takes C from any shift.
pub(super) const LOGICAL: u16 = 1 << 5;
pub(super) const USES_CARRY: u16 = 1 << 6;
/// It may set Q.
pub(super) const SATURATES: u16 = 1 << 7;
pub(super) const SETS_GE: u16 = 1 << 8;
/// It may set the sticky bits of FPSCR.
pub(super) const STICKY: u16 = 1 << 9;

const CHANGES_STATE: Class = Other(Flow::Next, Some(SideEffect::ChangesState));

pub(super) static INSTRUCTIONS: LazyLock<Index<Class>> = LazyLock::new(|| index(ROWS));

#[rustfmt::skip]
static ROWS: &[Row<Class>] = &[
    // Integers.
    (Compute(LOGICAL), 2..=2, "{mov,mvn}{,s}"),
    (Compute(LOGICAL | SHORTENS), 2..=3, "{and,eor,orr,orn,bic,lsl,lsr,asr,ror,mul}{,s}"),
    (Compute(LOGICAL | USES_CARRY), 2..=2, "rrx rrxs"),
    (Compute(LOGICAL), 4..=4, "mla mlas"),
    (Compute(LOGICAL | TWO_RESULTS), 4..=4, "{s,u}mull{,s}"),
    (Compute(LOGICAL | TWO_RESULTS | MERGES), 4..=4, "{s,u}mlal{,s}"),
    (Compute(LOGICAL | COMPARES), 2..=2, "tst teq"),
    (Compute(ARITHMETIC), 2..=2, "neg negs"),
    (Compute(ARITHMETIC | SHORTENS), 2..=3, "{add,sub,rsb}{,s}"),
    (Compute(ARITHMETIC | SHORTENS | USES_CARRY), 2..=3, "{adc,sbc,rsc}{,s}"),
    (Compute(ARITHMETIC | COMPARES), 2..=2, "cmp cmn"),
    (Compute(0), 2..=2, "movw cpy clz rbit rev rev16 revsh {s,u}xt{b,h,b16} tt{,a}{,t}"),
    (Compute(SHORTENS), 2..=3, "addw subw {s,u}div sel smul{b,t,w}{b,t} smmul{,r} smusd{,x} usad8
        {s,u}xta{b,h,b16} pkhbt pkhtb crc32{,c}{b,h,w}
        {q,sh,uq,uh}{add8,add16,sub8,sub16,asx,sax,addsubx,subaddx}"),
    (Compute(SHORTENS | SETS_GE), 2..=3, "{s,u}{add8,add16,sub8,sub16,asx,sax,addsubx,subaddx}"),
    (Compute(SHORTENS | SATURATES), 2..=3, "q{,d}{add,sub} smuad{,x}"),
    (Compute(SATURATES), 3..=3, "{s,u}sat{,16}"),
    (Compute(0), 4..=4, "mls {s,u}bfx smml{a,s}{,r} usada8"),
    (Compute(SATURATES), 4..=4, "smla{b,t,w}{b,t} sml{a,s}d{,x}"),
    (Compute(TWO_RESULTS | MERGES), 4..=4, "umaal smlal{b,t}{b,t} sml{a,s}ld{,x}"),
    (Compute(0), 2..=4, "csel csinc csinv csneg cset csetm cinc cinv cneg"),
    (Compute(TWO_RESULTS | MERGES), 3..=3, "lsll lsrl asrl {s,u}rshrl"),
    (Compute(TWO_RESULTS | MERGES | SATURATES), 3..=4, "{s,u}qshll sqrshrl uqrshll"),
    (Compute(MERGES), 2..=2, "{s,u}rshr"),
    (Compute(MERGES | SATURATES), 2..=2, "{s,u}qshl sqrshr uqrshl"),
    (Compute(0), 3..=3, "pac pacbti pacg"),
    (Compute(COMPARES), 3..=3, "aut autg"),
    (InsertBits, 2..=2, "movt"),
    (InsertBits, 3..=3, "bfc"),
    (InsertBits, 4..=4, "bfi"),
    (TakeAddress, 2..=2, "adr adrl"),

    // Floating point and vectors.
    (VectorMove, 2..=4, "vmov fmrs fmsr fmrrd fmdrr fmrrs fmsrr fcpy{s,d} fconst{s,d}"),
    (Compute(0), 2..=2, "vmvn vabs vneg vcls vclz vcnt vdup vmovl vmovn vmovx vrev{16,32,64} vpaddl
        f{abs,neg}{s,d} aesmc aesimc sha1h"),
    (Compute(SHORTENS), 2..=3, "vand vbic veor vorr vorn vtst v{add,sub}{l,w,hn} vr{add,sub}hn
        vhadd vrhadd vhsub vabdl vmull v{,r}sh{l,r} vshll v{,r}shrn"),
    (Compute(SHORTENS), 3..=4, "vext"),
    (Compute(0), 3..=3, "vtbl vsel{eq,ge,gt,vs}"),
    (Compute(MERGES), 2..=3, "vbsl vbit vbif vsli vsri v{,r}sra vaba vabal vml{a,s}l vpadal vtbx vins
        v{s,u,us,su}dot v{s,u,us}mmla aese aesd sha1{c,m,p,su0,su1} sha256{h,h2,su0,su1}"),
    (Compute(MERGES | TWO_RESULTS), 2..=2, "vswp vtrn vuzp vzip"),
    (Compute(STICKY), 2..=3, "vcvt"),
    (Compute(STICKY), 2..=2, "vsqrt vrecpe vrsqrte vcvt{a,m,n,p,r,b,t} vjcvt vrint{a,m,n,p,r,x,z}
        vqabs vqneg vqmovn vqmovun fsqrt{s,d} fcvtds fcvtsd f{s,u}ito{s,d} fto{s,u}i{,z}{s,d}"),
    (Compute(STICKY | SHORTENS), 2..=3, "vadd vsub vmul vnmul vdiv vabd v{max,min}{,nm} vpadd
        vp{max,min} vc{eq,ge,gt,le,lt} vac{ge,gt,le,lt} vrecps vrsqrts vq{add,sub} vq{,r}shl vqshlu
        vq{,r}shr{,u}n vq{,r}dmulh vqdmull f{add,sub,mul,nmul,div}{s,d}"),
    (Compute(STICKY), 4..=4, "vcadd"),
    (Compute(STICKY | MERGES), 2..=3, "v{,n}ml{a,s} vf{,n}m{a,s} vfm{a,s}l vfma{b,t} vdot vmmla
        vqdml{a,s}l vqrdml{a,s}h f{,n}m{ac,sc}{s,d}"),
    (Compute(STICKY | MERGES), 4..=4, "vcmla"),
    (Compute(STICKY | COMPARES), 1..=2, "vcmp vcmpe fcmp{,e}{,z}{s,d}"),

    // Memory.
    (Move(Direction::Load), 2..=2, "ldr{,b,h,sb,sh}{,t} {lda,ldaex,ldrex}{,b,h} vldr fld{s,d}"),
    (Move(Direction::Load), 2..=3, "ldrd ldrexd ldaexd"),
    (Move(Direction::Store), 2..=2, "str{,b,h}{,t} stl{,b,h} vstr fst{s,d}"),
    (Move(Direction::Store), 2..=3, "strd"),
    (StoreExclusive, 3..=3, "{strex,stlex}{,b,h}"),
    (StoreExclusive, 3..=4, "strexd stlexd"),
    (Swap, 3..=3, "swp swpb"),
    (Multiple(Direction::Load), 1..=1, "pop vpop"),
    (Multiple(Direction::Store), 1..=1, "push vpush"),
    (Multiple(Direction::Load), 2..=2, "ldm{,ia,ib,da,db,fd,fa,ed,ea} vldm{,ia,db}
        fldm{ia,db,fd,ea}{s,d}"),
    (Multiple(Direction::Store), 2..=2, "stm{,ia,ib,da,db,fd,fa,ed,ea} vstm{,ia,db}
        fstm{ia,db,fd,ea}{s,d}"),
    (Structure(Direction::Load), 2..=2, "vld{1,2,3,4}"),
    (Structure(Direction::Store), 2..=2, "vst{1,2,3,4}"),
    (Prefetch, 1..=1, "pld pldw pli"),

    // Control.
    (Jump, 1..=1, "b bx bxj bxns"),
    (Call, 1..=1, "bl blx blxns"),
    (TestAndBranch, 2..=2, "cbz cbnz"),
    (TableBranch, 1..=1, "tbb tbh"),
    (Loop, 1..=3, "{dls,wls,le}{,tp}"),
    // These set MVE's predicate, which is not followed.
    (Other(Flow::Next, None), 0..=1, "lctp vctp{,t,e} vpnot{,t,e} vpst vpst{t,e} vpst{t,e}{t,e} vpst{t,e}{t,e}{t,e}"),
    (Other(Flow::Next, None), 1..=1, "it it{t,e} it{t,e}{t,e} it{t,e}{t,e}{t,e}"),
    (Other(Flow::Switch, None), 0..=0, "eret"),
    (ExceptionFrame(Direction::Load), 1..=1, "rfe{,ia,ib,da,db,fd,fa,ed,ea}"),
    (ExceptionFrame(Direction::Store), 1..=2, "srs{,ia,ib,da,db,fd,fa,ed,ea}"),
    (Other(Flow::Trap, None), 0..=1, "udf trap"),

    // The system.
    (SystemCall, 0..=1, "svc swi hvc smc bkpt hlt"),
    (ReadSystem, 2..=2, "mrs vmrs fmrx"),
    (ReadSystem, 0..=0, "fmstat"),
    (WriteSystem, 2..=2, "msr vmsr fmxr"),
    (Coprocessor(Direction::Load), 5..=6, "mrc mrc2 mrrc mrrc2"),
    (Coprocessor(Direction::Store), 5..=6, "mcr mcr2 mcrr mcrr2"),
    (CoprocessorMemory(Direction::Load), 3..=3, "ldc{,2}{,l}"),
    (CoprocessorMemory(Direction::Store), 3..=3, "stc{,2}{,l}"),
    (Other(Flow::Next, None), 0..=1, "nop yield hint isb csdb sb ssbb pssbb esb dbg bti"),
    (Other(Flow::Next, Some(SideEffect::Barrier)), 0..=1, "dmb dsb"),
    (CHANGES_STATE, 0..=0, "wfe wfi sev sevl clrex sg"),
    (CHANGES_STATE, 1..=2, "cps cpsid cpsie setend setpan"),
    (FloatState(Direction::Load), 1..=2, "vlldm"),
    (FloatState(Direction::Store), 1..=2, "vlstm"),
    (CHANGES_STATE, 5..=6, "cdp cdp2"),
];
