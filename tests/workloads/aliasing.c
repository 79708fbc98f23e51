// Right answer: phase0 to phase3 take 1 unit each. They take turns in a cycle of exactly 1 ms of the
// monotonic clock, so a sampler with a fixed period of 1 ms sees only one of them.
#include "burn.h"

enum { cycle_ns = 1000000, phase_count = 4 };

static inline long current_phase(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_nsec % cycle_ns / (cycle_ns / phase_count);
}

#define DEFINE_PHASE(number)                                    \
    static KEEP void phase##number(void) {                      \
        while (current_phase() == (number)) {                   \
            for (volatile long spin = 0; spin < 2000; spin++) { \
            }                                                   \
        }                                                       \
    }

DEFINE_PHASE(0)
DEFINE_PHASE(1)
DEFINE_PHASE(2)
DEFINE_PHASE(3)

int main(int argc, char** argv) {
    for (const double end = thread_cpu_ms() + phase_count * unit_ms(argc, argv); thread_cpu_ms() < end;) {
        // Reading the CPU clock is a system call, which would always fall in the time of phase0.
        for (int cycle = 0; cycle < 20; cycle++) {
            phase0();
            phase1();
            phase2();
            phase3();
        }
    }
    return 0;
}
