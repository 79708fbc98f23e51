// Usage: known_loop TURNS [system-calls]
// Right answer: each turn is two instructions. With the second argument it is one system call instead.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv) {
    long turns = atol(argv[1]);
    if (argc > 2) {
        while (turns-- > 0) {
            syscall(SYS_getppid);
        }
        return 0;
    }
#ifdef __aarch64__
    __asm__ volatile("0: subs %0, %0, 1; b.ne 0b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("0: dec %0; jnz 0b" : "+r"(turns) : : "cc");
#endif
    return 0;
}
