//! The encodings that we can read back: the traps, barriers, divisions and cryptography that
//! people write with `.inst` for the sake of old assemblers, and a few common instructions.

use crate::arm_family::decode::Encoding;

#[rustfmt::skip]
pub(in crate::arm) static ARM_ENCODINGS: &[Encoding] = &[
    ("11100111 1111.... ........ 1111....", "udf"),
    ("11100001 0010iiii iiiiiiii 0111iiii", "bkpt #<i>"),
    ("11100001 0000iiii iiiiiiii 0111iiii", "hlt #<i>"),
    ("11100001 0100iiii iiiiiiii 0111iiii", "hvc #<i>"),
    ("11100001 01100000 00000000 0111iiii", "smc #<i>"),
    ("11100001 01100000 00000000 01101110", "eret"),
    ("cccc1111 iiiiiiii iiiiiiii iiiiiiii", "svc<c:cond> #<i>"),
    ("11100011 00100000 11110000 00000ooo", "<o=nop,yield,wfe,wfi,sev,sevl,nop,nop>"),
    ("11100011 00100000 11110000 iiiiiiii", "hint #<i>"),
    ("11110101 01111111 11110000 0ooo....", "<o=?,clrex,?,?,dsb,dmb,isb,sb>"),
    ("cccc1110 aaaonnnn tttt111p bbb1mmmm", "<o=mcr,mrc><c:cond> p<p+14>, <a>, r<t>, c<n>, c<m>, <b>"),
    ("cccc1100 010ouuuu tttt111p aaaammmm", "<o=mcrr,mrrc><c:cond> p<p+14>, <a>, r<t>, r<u>, c<m>"),
    ("cccc1110 11110001 tttt1010 00010000", "vmrs<c:cond> r<t>, fpscr"),
    ("cccc1110 11100001 tttt1010 00010000", "vmsr<c:cond> fpscr, r<t>"),
    ("cccc101o iiiiiiii iiiiiiii iiiiiiii", "<o=b,bl><c:cond> .+8+<-i*4>"),
    ("cccc0001 00101111 11111111 00o1mmmm", "<o=bx,blx><c:cond> r<m>"),
    ("cccc0001 1o1s0000 dddd0000 0000mmmm", "<o=mov,mvn><s=,s><c:cond> r<d>, r<m>"),
    ("cccc000o ooosnnnn dddd0000 0000mmmm",
        "<o=and,eor,sub,rsb,add,adc,sbc,rsc,?,?,?,?,orr,?,bic><s=,s><c:cond> r<d>, r<n>, r<m>"),
    ("cccc001o ooosnnnn dddd0000 iiiiiiii",
        "<o=and,eor,sub,rsb,add,adc,sbc,rsc,?,?,?,?,orr,?,bic><s=,s><c:cond> r<d>, r<n>, #<i>"),
    ("cccc0011 0o00iiii ddddiiii iiiiiiii", "<o=movw,movt><c:cond> r<d>, #<i>"),
    ("cccc0101 ubwonnnn ttttiiii iiiiiiii", "<o=str,ldr><b=,b><c:cond> r<t>, [r<n>, #<u=-,><i>]<w=,!>"),
    ("cccc0111 00o1dddd 1111mmmm 0001nnnn", "<o=sdiv,udiv><c:cond> r<d>, r<n>, r<m>"),
    ("11100001 0oo0nnnn dddd00c0 0100mmmm", "crc32<c=,c><o=b,h,w> r<d>, r<n>, r<m>"),
    ("11110011 1d110000 ddd00011 oom0mmm0", "aes<o=e,d,mc,imc>.8 q<d>, q<m>"),
    ("11110011 1d111001 ddd00010 11m0mmm0", "sha1h.32 q<d>, q<m>"),
    ("11110011 1d111010 ddd00011 1om0mmm0", "<o=sha1su1,sha256su0>.32 q<d>, q<m>"),
    ("1111001o 0doonnn0 ddd01100 N1m0mmm0",
        "<o=sha1c,sha1p,sha1m,sha1su0,sha256h,sha256h2,sha256su1>.32 q<d>, q<Nn>, q<m>"),
    ("11110010 1d10nnnn ddd01110 N0m0mmmm", "vmull.p64 q<d>, d<Nn>, d<m>"),
    ("11111100 0d10nnnn dddd1101 N0mummmm", "v<u=s,u>dot.<u=s,u>8 d<d>, d<Nn>, d<m>"),
    ("11111100 0d10nnn0 ddd01101 N1mummm0", "v<u=s,u>dot.<u=s,u>8 q<d>, q<Nn>, q<m>"),
    ("11111110 0d10nnnn dddd1101 N0iummmm", "v<u=s,u>dot.<u=s,u>8 d<d>, d<Nn>, d<m>[<i>]"),
    ("11111110 0d10nnn0 ddd01101 N1iummmm", "v<u=s,u>dot.<u=s,u>8 q<d>, q<Nn>, d<m>[<i>]"),
];

/// A 32-bit encoding has its first halfword on the left.
#[rustfmt::skip]
pub(in crate::arm) static THUMB_ENCODINGS: &[Encoding] = &[
    ("11011110 iiiiiiii", "udf #<i>"),
    ("11011111 iiiiiiii", "svc #<i>"),
    ("10111110 iiiiiiii", "bkpt #<i>"),
    ("10111010 10iiiiii", "hlt #<i>"),
    ("10111111 0ooo0000", "<o=nop,yield,wfe,wfi,sev,sevl,nop,nop>"),
    ("10110110 011o0...", "cps<o=ie,id> i"),
    ("01000110 dmmmmddd", "mov r<d>, r<m>"),
    ("01000111 ommmm000", "<o=bx,blx> r<m>"),
    ("11110111 1111.... 1010.... ........", "udf"),
    ("11110111 1110iiii 1000iiii iiiiiiii", "hvc #<i>"),
    ("11110111 1111iiii 10000000 00000000", "smc #<i>"),
    ("11110011 10101111 10000000 00000ooo", "<o=nop,yield,wfe,wfi,sev,sevl,nop,nop>"),
    ("11110011 10101111 10000000 00010o00", "<o=esb,csdb>"),
    ("11110011 10111111 10001111 0ooo....", "<o=?,?,clrex,?,dsb,dmb,isb,sb>"),
    ("11111011 10o1nnnn 1111dddd 1111mmmm", "<o=sdiv,udiv> r<d>, r<n>, r<m>"),
    ("11111010 110cnnnn 1111dddd 10oommmm", "crc32<c=,c><o=b,h,w> r<d>, r<n>, r<m>"),
];

/// The word of Arm that means what a wide instruction of Thumb does, if that is for a coprocessor
/// or for vectors: there the two sets are all but the same.
pub(in crate::arm) fn shared_with_arm(word: u32) -> Option<u32> {
    match word >> 24 {
        0xef => Some(word & 0x00ff_ffff | 0xf200_0000),
        0xff => Some(word & 0x00ff_ffff | 0xf300_0000),
        0xec..=0xee | 0xfc..=0xfe => Some(word),
        _ => None,
    }
}
