// Usage: floor HZ COMMAND [ARGUMENT...]
//
// The least that any profiler can cost: interrupts the command and its children by cpu-clock, with no ring,
// so that the kernel discards each sample.
#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
    if (argc < 3 || atoi(argv[1]) <= 0) {
        errx(2, "usage: floor HZ COMMAND [ARGUMENT...]");
    }
    // We never exec, so only the copies that our descendants inherit are ever enabled.
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 1000000000 / atoi(argv[1]),
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
    };
    const int event = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0) {
        err(1, "opening cpu-clock");
    }
    const pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        err(1, "running %s", argv[2]);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
