// Spins for so many seconds over a stack of 6 kB. Prints the median time for which it was interrupted, and
// their share.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { max_gaps = 1000000 };
static long gaps[max_gaps];

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int by_length(const void* one, const void* other) {
    return (*(const long*)one > *(const long*)other) - (*(const long*)one < *(const long*)other);
}

int main(int argc, char** argv) {
    volatile char frame[6000];
    for (size_t i = 0; i < sizeof frame; i += 512) {
        frame[i] = 1;
    }
    const long length = argc > 1 ? (long)(atof(argv[1]) * 1e9) : 0;
    long count = 0;
    long total = 0;
    for (long start = now(), last = start, moment = 0; last - start < length; last = moment) {
        moment = now();
        if (moment - last > 1500 && count < max_gaps) {
            total += gaps[count++] = moment - last;
        }
    }
    qsort(gaps, count, sizeof *gaps, by_length);
    printf("%g %g\n", gaps[count / 2] / 1e9, (double)total / length);
}
