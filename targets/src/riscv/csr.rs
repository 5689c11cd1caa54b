//! The numbers of the control and status registers.

use std::ops::RangeInclusive;

/// `name=number`, in hexadecimal.
const NAMED: &str = "\
    ustatus=000 fflags=001 frm=002 fcsr=003 uie=004 utvec=005 vstart=008 vxsat=009 vxrm=00a \
    vcsr=00f seed=015 uscratch=040 uepc=041 ucause=042 ubadaddr=043 utval=043 uip=044 \
    sstatus=100 sedeleg=102 sideleg=103 sie=104 stvec=105 scounteren=106 senvcfg=10a sieh=114 \
    sscratch=140 sepc=141 scause=142 sbadaddr=143 stval=143 sip=144 stimecmp=14d siselect=150 \
    sireg=151 siph=154 stopei=15c stimecmph=15d satp=180 sptbr=180 vsstatus=200 vsie=204 \
    vstvec=205 vsieh=214 vsscratch=240 vsepc=241 vscause=242 vstval=243 vsip=244 vstimecmp=24d \
    vsiselect=250 vsireg=251 vsiph=254 vstopei=25c vstimecmph=25d vsatp=280 mstatus=300 misa=301 \
    medeleg=302 mideleg=303 mie=304 mtvec=305 mcounteren=306 mvien=308 mvip=309 menvcfg=30a \
    mstatush=310 midelegh=313 mieh=314 mvienh=318 mviph=319 menvcfgh=31a mcountinhibit=320 \
    mucounteren=320 mscounteren=321 mhcounteren=322 mscratch=340 mepc=341 mcause=342 \
    mbadaddr=343 mtval=343 mip=344 mtinst=34a mtval2=34b miselect=350 mireg=351 miph=354 \
    mtopei=35c mbase=380 mbound=381 mibase=382 mibound=383 mdbase=384 mdbound=385 scontext=5a8 \
    hstatus=600 hedeleg=602 hideleg=603 hie=604 htimedelta=605 hcounteren=606 hgeie=607 \
    hvien=608 hvictl=609 henvcfg=60a hidelegh=613 htimedeltah=615 hvienh=618 henvcfgh=61a \
    htval=643 hip=644 hvip=645 hviprio1=646 hviprio2=647 htinst=64a hviph=655 hviprio1h=656 \
    hviprio2h=657 hgatp=680 hcontext=6a8 mseccfg=747 mseccfgh=757 tselect=7a0 etrigger=7a1 \
    icount=7a1 itrigger=7a1 mcontrol=7a1 mcontrol6=7a1 tdata1=7a1 tmexttrigger=7a1 tdata2=7a2 \
    tdata3=7a3 textra32=7a3 textra64=7a3 tinfo=7a4 tcontrol=7a5 mcontext=7a8 mscontext=7aa \
    dcsr=7b0 dpc=7b1 dscratch=7b2 dscratch0=7b2 dscratch1=7b3 mcycle=b00 minstret=b02 \
    mcycleh=b80 minstreth=b82 cycle=c00 time=c01 instret=c02 vl=c20 vtype=c21 vlenb=c22 \
    cycleh=c80 timeh=c81 instreth=c82 scountovf=da0 stopi=db0 hgeip=e12 vstopi=eb0 mvendorid=f11 \
    marchid=f12 mimpid=f13 mhartid=f14 mconfigptr=f15 mtopi=fb0";

/// A prefix, the indices that follow it, a suffix, and the number that index 0 would have.
const INDEXED: [(&str, RangeInclusive<u16>, &str, u16); 13] = [
    ("sstateen", 0..=3, "", 0x10c),
    ("mstateen", 0..=3, "", 0x30c),
    ("mstateen", 0..=3, "h", 0x31c),
    ("mhpmevent", 3..=31, "", 0x320),
    ("pmpcfg", 0..=15, "", 0x3a0),
    ("pmpaddr", 0..=63, "", 0x3b0),
    ("hstateen", 0..=3, "", 0x60c),
    ("hstateen", 0..=3, "h", 0x61c),
    ("mhpmevent", 3..=31, "h", 0x720),
    ("mhpmcounter", 3..=31, "", 0xb00),
    ("mhpmcounter", 3..=31, "h", 0xb80),
    ("hpmcounter", 3..=31, "", 0xc00),
    ("hpmcounter", 3..=31, "h", 0xc80),
];

/// The number of the standard register of this name.
pub(super) fn number(name: &[u8]) -> Option<u16> {
    let name = str::from_utf8(name).ok().filter(|it| it.starts_with(char::is_lowercase))?;
    let named = NAMED.split(' ').find_map(|row| row.strip_prefix(name)?.strip_prefix('='));
    named.and_then(|digits| u16::from_str_radix(digits, 16).ok()).or_else(|| {
        INDEXED.iter().find_map(|(prefix, indices, suffix, base)| {
            let index = name.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok()?;
            indices.contains(&index).then(|| base + index)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::number;

    #[test]
    fn names_give_the_specifications_numbers() {
        let names = ["mepc", "vlenb", "pmpaddr63", "hpmcounter3h", "hpmcounter2", "mep"];
        let numbers = [Some(0x341), Some(0xc22), Some(0x3ef), Some(0xc83), None, None];
        assert_eq!(names.map(|name| number(name.as_bytes())), numbers);
    }
}
