// The two readings are merged into one.
int main(void)
{
    uint64_t start = ticks();
    for (volatile int i = 0; i < 100000; i++) {
    }
    return ticks() == start;
}
