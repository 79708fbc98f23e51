// Right answer: each of two threads spends 4 units in at_bottom, below 24 frames of descend that take a
// kilobyte of stack each.
#include "burn.h"

#include <pthread.h>

static double unit;

static KEEP void at_bottom(void) {
    BURN(4 * unit);
}

static KEEP void descend(int frames) {
    volatile char ballast[1000];
    ballast[0] = 0;
    if (frames > 1) {
        descend(frames - 1);
    } else {
        at_bottom();
    }
    ballast[1] = ballast[0];
}

static void* run(void* unused) {
    descend(24);
    return unused;
}

int main(int argc, char** argv) {
    unit = unit_ms(argc, argv);
    pthread_t other;
    pthread_create(&other, NULL, run, NULL);
    run(NULL);
    return pthread_join(other, NULL);
}
