// The third argument arrives in rdx.
__attribute__((noipa)) uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c)
{
    return low_product(a, b) + c;
}

int main(void)
{
    return multiply_add(6, 7, 100) != 142;
}
