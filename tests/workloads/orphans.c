// Right answer: 200 units of CPU time in short_life, spent by 200 children whose time no wait() is ever told.
#define SPINS 40000
#include "burn.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static KEEP void short_life(double ms) {
    BURN(ms - thread_cpu_ms());
}

int main(int argc, char** argv) {
    signal(SIGCHLD, SIG_IGN);
    wait_if_asked();
    for (int left = 200; left > 0; left--) {
        if (fork() == 0) {
            short_life(unit_ms(argc, argv));
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}
