asm(".globl _entry\n_entry: jmp _count");
static int total;

int count(int step) {
    asm volatile("addl %1, _total(%%rip); .quad %c2" : "=m"(total) : "r"(step), "i"(&total));
    return total;
}
