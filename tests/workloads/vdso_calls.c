// Right answer: most of one unit is spent in the vdso.
#include "burn.h"

int main(int argc, char** argv) {
    struct timespec now;
    for (const double end = thread_cpu_ms() + unit_ms(argc, argv); thread_cpu_ms() < end;) {
        for (int i = 0; i < 20000; i++) {
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        }
    }
    return 0;
}
