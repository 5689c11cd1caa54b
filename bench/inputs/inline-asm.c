/* Mostly declarations, with asm in a few hundred small functions, as in a file of a kernel. */

#include <immintrin.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define ATOMICS(name, type, suffix)                                                               \
    type name##_add(type *p, type v) {                                                            \
        asm volatile("lock xadd" suffix " %0, %1" : "+r"(v), "+m"(*p) : : "memory");              \
        return v;                                                                                 \
    }                                                                                             \
    type name##_swap_if(type *p, type old, type new) {                                            \
        asm volatile("lock cmpxchg" suffix " %2, %1" : "+a"(old), "+m"(*p) : "r"(new) : "memory"); \
        return old;                                                                               \
    }                                                                                             \
    void name##_wait(type *p) {                                                                   \
        asm volatile("1: pause; cmp" suffix " $0, %0; jne 1b" : : "m"(*p) : "memory");            \
    }

#define SIZES(name) ATOMICS(name##16, short, "w") ATOMICS(name##32, int, "l") ATOMICS(name##64, long, "q")
#define FIVE(name) SIZES(name##a) SIZES(name##b) SIZES(name##c) SIZES(name##d) SIZES(name##e)

FIVE(a) FIVE(b) FIVE(c) FIVE(d) FIVE(e) FIVE(f) FIVE(g) FIVE(h)
