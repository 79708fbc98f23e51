// Right answer: most of a unit in a BPF program called opkin_test_loop, which is attached to nothing.
#include "burn.h"

#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv) {
    const struct bpf_insn program[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = 3000},
        {.code = BPF_ALU64 | BPF_SUB | BPF_K, .dst_reg = BPF_REG_0, .imm = 1},
        {.code = BPF_JMP | BPF_JNE | BPF_K, .dst_reg = BPF_REG_0, .off = -2, .imm = 0},
        {.code = BPF_JMP | BPF_EXIT},
    };
    static union bpf_attr load = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .prog_name = "opkin_test_loop"};
    load.insn_cnt = sizeof program / sizeof program[0];
    load.insns = (uintptr_t)program;
    load.license = (uintptr_t)"MIT";

    static const char packet[64];
    static union bpf_attr run;
    run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    run.test.data_in = (uintptr_t)packet;
    run.test.data_size_in = sizeof packet;
    run.test.repeat = 1000;
    for (const double end = thread_cpu_ms() + unit_ms(argc, argv); thread_cpu_ms() < end;) {
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof run) != 0) {
            perror("bpf");
            return 1;
        }
    }
    return 0;
}
