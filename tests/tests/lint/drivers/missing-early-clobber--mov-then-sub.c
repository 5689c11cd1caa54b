// The result of the call is in rax, where the output is wanted too.
__attribute__((noipa)) uint64_t seven(void)
{
    return 7;
}

__attribute__((noipa)) uint64_t less_seven(uint64_t x)
{
    return difference(x, seven());
}

int main(void)
{
    return less_seven(10) != 3;
}
