// Functions with each shape of frame.

extern "C" {
long use(const void *, long = 0);
long many(long, long, long, long, long, long, long, long, long, long);
[[noreturn]] void fail(const char *);
}

struct Guard { ~Guard(); };
struct Big { long words[6]; };
Big make(long);

long leaf(long a, long b) { return a * b + 1; }
long one_call(long a) { return use(nullptr, a) + 1; }
long tail(long a) { return use(nullptr, use(nullptr, a) + a); }
long stack_arguments(long a) { return many(a, 1, 2, 3, 4, 5, 6, 7, 8, 9) + a; }
long callee_pops(long a) { return make(a).words[2] + make(a + 1).words[3]; }

long saves_many(long a, long b, long c, long d) {
    long e = use(&a), f = use(nullptr, b), g = use(nullptr, c);
    return use(nullptr, d) * e + f * g + b * c + d;
}

long early_exit(long *p) {
    if (!p) return 0;
    long sum = 0;
    while (*p) sum += use(p++);
    return sum;
}

long never_returns(long a) {
    if (a < 0) fail("negative");
    if (use(nullptr, a) > 9) fail("large");
    return a;
}

long table(long a, long b) {
    switch (use(nullptr, a)) {
    case 0: return use(nullptr, b) + a;
    case 1: return b * 7;
    case 2: return many(a, b, a, b, a, b, a, b, a, b) - 1;
    case 3: fail("three");
    case 4: return use(&b);
    case 5: return a ^ b;
    default: __builtin_unreachable();
    }
}

long variable(long n) { return use(__builtin_alloca(n)) + n; }
long large(long n) { char bytes[5000]; return use(bytes) + n; }
long huge(long n) { char bytes[300000]; return use(bytes) + n; }
long aligned(long n) { alignas(128) char bytes[256]; return use(bytes) + n; }

long variadic(long n, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, n);
    return use(&list) + __builtin_va_arg(list, long);
}

long catches(long a) {
    Guard guard;
    try {
        return use(&guard, a);
    } catch (int code) {
        return use(nullptr, code) + a;
    }
}
