
// One fault of each kind that `lint --confirm` decides. They take both of its compiles.
static inline long product(long a, long b) {
    __asm__("mulq %1" : "+a"(a) : "r"(b));
    return a;
}

static inline long difference(long a, long b) {
    long d;
    __asm__("movq %1, %0; subq %2, %0" : "=r"(d) : "r"(a), "r"(b));
    return d;
}

static inline void store(long *to, long value) {
    __asm__ volatile("movq %1, (%0)" : : "r"(to), "r"(value));
}

static inline unsigned ticks(void) {
    unsigned low, high;
    __asm__("rdtsc" : "=a"(low), "=d"(high));
    return low;
}

long faulty_product(long a, long b, long c) { return product(a, b) + c; }

long faulty_difference(long a, const long *b) { return difference(a, *b) + a; }

long faulty_replace(long *cell, long value) {
    long before = *cell;
    store(cell, value);
    return *cell - before;
}

unsigned faulty_clock(void) { return ticks(); }
