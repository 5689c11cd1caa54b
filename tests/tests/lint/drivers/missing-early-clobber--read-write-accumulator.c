// Equal values share a register.
__attribute__((noipa)) uint32_t twice_plus(uint32_t x, uint32_t y)
{
    return add_both(x, y, x);
}

int main(void)
{
    return twice_plus(10, 1) != 21;
}
