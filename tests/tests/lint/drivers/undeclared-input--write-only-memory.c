// The store of 41 is dropped as dead.
__attribute__((noipa)) void set_and_bump(int *counter)
{
    *counter = 41;
    bump(counter);
}

int main(void)
{
    int counter = 0;
    set_and_bump(&counter);
    return counter != 42;
}
