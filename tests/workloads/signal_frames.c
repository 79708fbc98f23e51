// Usage: signal_frames UNIT [on-another-stack]
// Right answer: main > interrupted > <signal frame> > handler > in_handler takes 2 units.
#include "burn.h"

#include <signal.h>
#include <unistd.h>

static double unit;
static volatile int done;

static KEEP void in_handler(void) {
    BURN(2 * unit);
}

static KEEP void handler(int signal) {
    in_handler();
    done = signal;
}

static KEEP void interrupted(void) {
    ualarm(20000, 0);
    while (!done) {
    }
}

int main(int argc, char** argv) {
    unit = unit_ms(argc, argv);
    const stack_t other = {.ss_sp = malloc(65536), .ss_size = 65536};
    const struct sigaction action = {.sa_handler = handler, .sa_flags = argc > 2 ? SA_ONSTACK : 0};
    sigaltstack(&other, NULL);
    sigaction(SIGALRM, &action, NULL);
    interrupted();
    return 0;
}
