/* The asm overwrites rbx without saying so. It works until the compiler keeps something there. */
unsigned long swap_halves(unsigned long value)
{
    __asm__("mov %0, %%rbx\n\t"
            "rol $32, %%rbx\n\t"
            "mov %%rbx, %0"
            : "+r"(value));
    return value;
}
