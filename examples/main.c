#include <stdio.h>

/* The compiler cannot see that this reads `counter`: to it, the asm is only a string. */
static int read_counter(void) {
    int value;
    __asm__ volatile("movl counter(%%rip), %0" : "=r"(value) : : "memory");
    return value;
}

int main(void) {
    printf("%d\n", read_counter());
    return 0;
}
