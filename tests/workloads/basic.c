// Right answer: main > outer > hot75 takes 3 units and main > outer > hot25 takes 1, each on its marked
// loop, however the program is linked and wherever its debug data lives.
#include "burn.h"

static KEEP void hot75(double ms) {
    const double end = thread_cpu_ms() + ms;
    while (thread_cpu_ms() < end) {
        for (volatile long spin = 0; spin < spins_between_clock_reads; spin++) {  // The loop of hot75.
        }
    }
}

static KEEP void hot25(double ms) {
    const double end = thread_cpu_ms() + ms;
    while (thread_cpu_ms() < end) {
        for (volatile long spin = 0; spin < spins_between_clock_reads; spin++) {  // The loop of hot25.
        }
    }
}

static KEEP void outer(double unit) {
    hot75(3 * unit);
    hot25(unit);
    NO_TAIL_CALL();
}

int main(int argc, char** argv) {
    wait_if_asked();
    outer(unit_ms(argc, argv));
    return 0;
}
