// Usage: debugger PID
// Attaches to a process and stops it, says "ready", and detaches when it has read a line or the end.
#include "burn.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

int main(int argc, char** argv) {
    const pid_t pid = atoi(argv[argc - 1]);
    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) != 0 || ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) != 0 ||
        waitpid(pid, NULL, __WALL) != pid) {
        perror("attaching");
        return 1;
    }
    wait_if_asked();
    return ptrace(PTRACE_DETACH, pid, NULL, NULL) != 0;
}
