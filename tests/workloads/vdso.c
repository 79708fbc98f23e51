// Right answer: the samples in the vdso are in clock_gettime, called from main > poll_clock.
#include "burn.h"

static KEEP void poll_clock(double ms) {
    struct timespec now;
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        for (int call = 0; call < spins_between_clock_reads / 10; call++) {
            // A coarse clock never falls back to a system call, whatever the machine's clock source.
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
            clock_gettime(CLOCK_MONOTONIC, &now);
        }
    }
}

int main(int argc, char** argv) {
    poll_clock(4 * unit_ms(argc, argv));
    return 0;
}
