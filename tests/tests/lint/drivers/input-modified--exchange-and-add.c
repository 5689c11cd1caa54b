// The step's register is used again for the second counter.
__attribute__((noipa)) void add_to_both(int *a, int *b, int step)
{
    add_to(a, step);
    add_to(b, step);
}

int main(void)
{
    int a = 100, b = 200;
    add_to_both(&a, &b, 5);
    return b != 205;
}
