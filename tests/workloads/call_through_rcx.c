// Right answer: page faults in touch(), and nothing in neighbour(), which lies just before it.
// touch() is called through rcx and faults at once, so the registers look as they do in a system call.
#include <stddef.h>
#include <sys/mman.h>
#include <time.h>

__asm__(
    ".text\n"
    ".type neighbour, @function\n"
    "neighbour: .cfi_startproc; ret; .cfi_endproc\n"
    ".size neighbour, . - neighbour\n"
    ".type touch, @function\n"
    "touch: .cfi_startproc; movb $1, (%rdi); ret; .cfi_endproc\n"
    ".size touch, . - touch\n");

int main(void) {
    const long size = 1 << 20;
    char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (clock() < CLOCKS_PER_SEC / 2) {
        for (long offset = 0; offset < size; offset += 4096) {
            __asm__ volatile("lea touch(%%rip), %%rcx; call *%%rcx"
                             :
                             : "D"(memory + offset)
                             : "rcx", "memory");
        }
        madvise(memory, size, MADV_DONTNEED);
    }
}
