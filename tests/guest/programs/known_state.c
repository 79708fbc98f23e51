// Spends a while in the helper module's `spin` and then in user space, with known registers and stack.
//
// Right answer: register N, by its DWARF number, holds 1000 + N, except for sp and those that the
// system call uses while it runs. The stack has 10,240 bytes left, which are the 64-bit numbers from 0 up.
// It prints the stack pointer, the address after the system call, and that of its own loop.
#include "client.h"

#include <signal.h>
#include <sys/time.h>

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
    "mov $1002, %rcx\n"
    "user_loop: jmp user_loop\n");

static void end(int signal_number) {
    _exit(0);
}

// The loop has no register to count in, and the handler must not touch its stack.
static void end_after_user_time(long microseconds) {
    static char stack[65536];
    MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    MUST(sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = end, .sa_flags = SA_ONSTACK}, NULL));
    MUST(setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL));
}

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
    end_after_user_time(500000);
    run_on(stack, MUST(open("/proc/helper/spin", O_WRONLY)), "800", 3);
}
