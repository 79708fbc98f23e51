// Prints the rate of the time stamp counter, in kHz. It runs on the host.
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

struct reading {
    double ticks;
    double ms;
};

// The tightest of many, as any one may be interrupted.
static struct reading read_both(void) {
    struct reading best = {0, 0};
    unsigned long long tightest = -1;
    for (int attempt = 0; attempt < 1000; attempt++) {
        struct timespec now;
        const unsigned long long before = __rdtsc();
        clock_gettime(CLOCK_MONOTONIC, &now);
        const unsigned long long length = __rdtsc() - before;
        if (length < tightest) {
            tightest = length;
            best = (struct reading){before + length / 2, now.tv_sec * 1e3 + now.tv_nsec / 1e6};
        }
    }
    return best;
}

int main(void) {
    const struct reading first = read_both();
    usleep(100000);
    const struct reading last = read_both();
    printf("%.0f\n", (last.ticks - first.ticks) / (last.ms - first.ms));
    return 0;
}
