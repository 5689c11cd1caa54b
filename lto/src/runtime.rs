//! The symbols that a code generator or a linker may refer to when no input does.
//!
//! A program that defines one, such as its own `memcpy` or `__divti3`, needs that definition after
//! the optimiser has judged it unused. A test compares these lists with LLVM's.

use asmlens_driver::flags::{has_prefix, listed};

/// Families of helpers: those of each CPU's ABI, atomics, stack checks, profiling, vector maths.
const PREFIXES: &str = "__aarch64_ __aeabi_ __arm_ __atomic_ __chkstk ___chkstk __cyg_profile_ \
    __emutls_ __gcc_ __gnu_ __guard_ __hexagon_ __kmpc_ __llvm_ __mips16_ __morestack __mspabi_ \
    __riscv_ __rt_ __safestack_ __security_ __size_returning_new __small_ __stack_ __svml_ __sync_ \
    __wrap_ __x86_ _Q_ _Qp_ _Unwind_ _ZGV_ _ZGVb _ZGVc _ZGVd _ZGVe _ZGVn _ZGVr _ZGVs _Zda _Zdl \
    _Zna _Znw ??2@ ??3@ ??_U@ ??_V@ @@ Sleef_ _restfpr_ _restgpr _savefpr_ _savegpr _simd_ _tlv_ \
    amd_vr armpl_ memset_pattern objc_";

/// The stems of libgcc's and compiler-rt's routines, which machine modes follow: `__udivmodsi4`.
const OPERATIONS: &str = "absv add addv ashl ashr bswap clrsb clz cmp ctz div divmod eq extend ffs \
    fix fixuns float floatun floatuns floatunss ge gt le lshr lt mod mul mulo mulv ne neg negv \
    parity popcount powi sub subv trunc ucmp udiv udivmod umod unord";
const MODES: &str = "qi hi si di ti bf hf sf df xf tf kf hc sc dc xc tc kc sd dd td";

/// Each also has forms for other types, such as `sinf` and `sinl`.
const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cabs cbrt ceil cexp copysign cos cosh \
    exp exp10 exp2 expm1 fabs fdim floor fma fmax fmaximum fmaximum_num fmin fminimum fminimum_num \
    fmod frexp ldexp llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint \
    nexttoward pow remainder remquo rint round roundeven scalbln scalbn sin sincos sincospi sinh \
    sqrt tan tanh tgamma trunc";

/// What a loop, a copy or another call may be turned into. `__NAME_chk` is included.
const LIBRARY: &str = "abort atexit bcmp bcopy bzero calloc fegetenv fegetmode fesetenv fesetmode \
    ffs fiprintf fprintf fputc fputs free fwrite iprintf malloc memccpy memchr memcmp memcpy \
    memmove mempcpy memrchr memset printf putc putchar puts siprintf snprintf sprintf stpcpy \
    stpncpy strcat strchr strcmp strcpy strdup strlcat strlcpy strlen strncat strncmp strncpy \
    strndup strnlen strrchr vsnprintf vsprintf wcslen";

const OTHERS: &str = ".div .mcount .rem .udiv .umul .urem _ZSt9terminatev _alldiv _allmul _alloca \
    _allrem _aulldiv _aullrem _chkstk _fini _fltused _init _load_config_used _mcount _tls_index \
    _tls_used __clear_cache __cxa_atexit __cxa_end_cleanup __delayLoadHelper2 __dso_handle __dtoi64 \
    __dtou64 __fentry__ __i64tod __i64tos __mcount __memcpy_4 __rust_probestack __ssp_canary_word \
    __stoi64 __stou64 __tls_get_addr ___tls_get_addr __tls_get_offset __tlv_bootstrap __u64tod \
    __u64tos emscripten_return_address hexagon_memcpy_forward_vp4cp4n2 mcount";

/// Whether `name`, as C or the IR spells it, is such a symbol on any target.
pub(crate) fn is_runtime_symbol(name: &[u8]) -> bool {
    let Ok(name) = str::from_utf8(name) else { return false };
    // Arm64EC marks native entry points with `#`.
    let name = name.trim_start_matches(['#', '\u{1}']);
    let reserved = name.strip_prefix("__").map(|rest| rest.strip_prefix('_').unwrap_or(rest));
    let suffixes = ["_chk", "_finite", "_stret", "64"];
    let bare = reserved.map_or(name, |rest| without_suffix(rest, &suffixes));
    has_prefix(PREFIXES, name)
        || listed(OTHERS, name)
        || listed(LIBRARY, without_suffix(bare, &["_unlocked"]))
        || is_maths(bare)
        || reserved.is_some_and(is_arithmetic)
}

fn without_suffix<'a>(name: &'a str, suffixes: &[&str]) -> &'a str {
    suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

fn is_maths(name: &str) -> bool {
    // The last two are the vector forms of IBM's MASS library.
    let mut stems =
        ["", "f", "l", "f128", "d2", "f4"].into_iter().flat_map(|it| name.strip_suffix(it));
    // And these are Accelerate's.
    let vector = name.strip_prefix('v').and_then(|rest| rest.strip_suffix('f'));
    stems.any(|stem| listed(MATHS, stem)) || vector.is_some_and(|stem| listed(MATHS, stem))
}

fn is_arithmetic(name: &str) -> bool {
    let name = without_suffix(name, &["vfp"]).trim_end_matches(|it: char| it.is_ascii_digit());
    let without_mode = |name| {
        let (stem, mode) = str::split_at_checked(name, str::len(name).checked_sub(2)?)?;
        listed(MODES, mode).then_some(stem)
    };
    let once = without_mode(name);
    once.into_iter().chain(once.and_then(without_mode)).any(|stem| listed(OPERATIONS, stem))
}

#[cfg(test)]
mod tests {
    use super::is_runtime_symbol;

    #[test]
    fn ordinary_names_are_not_runtime_symbols() {
        for name in ["main", "divti3", "__my_helper", "logging", "_Z3addii", "read", "__add"] {
            assert!(!is_runtime_symbol(name.as_bytes()), "{name}");
        }
    }
}
