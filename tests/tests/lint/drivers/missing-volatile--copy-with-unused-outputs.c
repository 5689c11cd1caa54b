// The whole statement is deleted.
int main(void)
{
    long from[2] = {1, 2}, to[2] = {0, 0};
    copy_words(to, from, 2);
    return to[1] != 2;
}
