// The compiler believes that the buffer is still empty.
int main(void)
{
    char to[16] = {0};
    copy_block(to, "fifteen letters");
    return to[0] != 'f';
}
