/* Built as a library, so that its functions keep their names when the Go program is stripped. */
void calledBack(void);

void burn_in_c(int ignored)
{
    for (volatile int i = 0; i < 500000; i++) {
    }
}

void call_back(void)
{
    calledBack();
    __asm__ volatile("");
}
