// Right answer: main>driver>aligns_stack, >saves_stack_pointer and >long_body take 1 unit each, in whole
// stacks. They have no unwind tables, and use the frame pointer's register for other things, as codecs do.
#include "burn.h"

#define FUNCTION(name, body)                                                                          \
    void name(long count);                                                                            \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" body "\n.size " #name \
            ", . - " #name)

FUNCTION(aligns_stack,
         "push %rbp; push %rbx; mov %rsp, %rbx; and $-64, %rsp; sub $192, %rsp; mov $1, %ebp\n"
         "1: mov %rdi, (%rsp); dec %rdi; jnz 1b\n"
         "mov %rbx, %rsp; pop %rbx; pop %rbp; ret");

FUNCTION(saves_stack_pointer,
         "push %rbp; mov %rsp, %rax; and $-32, %rsp; sub $96, %rsp; mov %rax, 64(%rsp); xor %eax, %eax\n"
         "1: mov %rdi, %rbp; dec %rdi; jnz 1b\n"
         "mov 64(%rsp), %rsp; pop %rbp; ret");

FUNCTION(long_body,
         "push %rbp; sub $40, %rsp; shr $10, %rdi\n"
         "1: .rept 1500; imul %rdi, %rbp; pxor %xmm1, %xmm0; .endr; dec %rdi; jnz 1b\n"
         "add $40, %rsp; pop %rbp; ret");

KEEP void driver(void (*function)(long), double ms) {
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        function(spins_between_clock_reads);
    }
}

int main(int argc, char** argv) {
    driver(aligns_stack, unit_ms(argc, argv));
    driver(saves_stack_pointer, unit_ms(argc, argv));
    driver(long_body, unit_ms(argc, argv));
    return 0;
}
