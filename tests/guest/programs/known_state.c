// Spends a while in the helper module's `spin` and then in user space, with known registers and stack.
//
// Right answer: register N, by its DWARF number, holds 1000 + N, except for cx, sp and those that the
// system call uses while it runs. The stack has 10,240 bytes left, which are the 64-bit numbers from 0 up.
// It prints the stack pointer, the address after the system call, and that of its own loop.
#include "client.h"

enum { stack_words = 1280 };

extern const char after_system_call[], user_loop[];
_Noreturn void run_on(__u64* stack, long file, const char* text, long size);

__asm__(
    ".text\n"
    "run_on:\n"
    "mov %rdi, %rsp; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx\n"
    "mov $1003, %rbx; mov $1006, %rbp; mov $1008, %r8; mov $1009, %r9; mov $1010, %r10\n"
    "mov $1012, %r12; mov $1013, %r13; mov $1014, %r14; mov $1015, %r15\n"
    "mov $1, %rax; syscall\n"  // write
    "after_system_call:\n"
    "mov $1000, %rax; mov $1001, %rdx; mov $1004, %rsi; mov $1005, %rdi; mov $1011, %r11\n"
    "mov $400000000, %rcx\n"
    "user_loop: loop user_loop\n"
    "mov $231, %rax; xor %rdi, %rdi; syscall\n");  // exit_group

int main(void) {
    char* pages =
        (char*)MUST(mmap(NULL, 4 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0));
    MUST(mprotect(pages + 3 * page_size, page_size, PROT_NONE));
    __u64* stack = (__u64*)(pages + 3 * page_size) - stack_words;
    for (int i = 0; i < stack_words; i++) {
        stack[i] = i;
    }
    printf("%p %p %p\n", (void*)stack, after_system_call, user_loop);
    fflush(stdout);
    run_on(stack, MUST(open("/proc/helper/spin", O_WRONLY)), "800", 3);
}
