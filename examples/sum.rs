//! `sum` is written before `c` is read, and the compiler may give the two one register.

#[cfg(target_arch = "x86_64")]
pub fn add3(a: u64, b: u64, c: u64) -> u64 {
    let sum;
    unsafe {
        std::arch::asm!(
            "lea {sum}, [{a} + {b}]",
            "add {sum}, {c}",
            sum = lateout(reg) sum, a = in(reg) a, b = in(reg) b, c = in(reg) c,
        );
    }
    sum
}
