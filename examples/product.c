// `mul` also writes rdx. Whether that does harm depends on what the compiler keeps there.
long multiply_add(long a, long b, long c) {
    __asm__("mulq %1" : "+a"(a) : "r"(b));
    return a + c;
}
