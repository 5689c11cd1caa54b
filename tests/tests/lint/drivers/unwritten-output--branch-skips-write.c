// The -1 is never loaded.
__attribute__((noipa)) int lowest(uint32_t x)
{
    return lowest_bit(x);
}

int main(void)
{
    return lowest(0) != -1;
}
