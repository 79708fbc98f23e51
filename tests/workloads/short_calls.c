// Right answer: all is below main > loop, and much of it is in prologues, epilogues and PLT stubs.
// loop calls small, aligned and variable; each of those calls tiny, and small calls the C library.
#include "burn.h"

#include <alloca.h>
#include <string.h>

static char* volatile text = "";
static volatile long sink;

static KEEP long tiny(long value) {
    return value + 1;
}

static KEEP long small(long first, long second) {
    const long third = tiny(first);
    return (long)strlen(text) + first + second + third;
}

static KEEP long aligned(long size) {
    volatile char buffer[64] __attribute__((aligned(64)));
    volatile char* more = alloca(size);
    buffer[0] = more[0] = 1;
    return tiny(size) + buffer[0] + more[0];
}

static KEEP long variable(long size) {
    volatile char buffer[size];
    buffer[0] = 1;
    return tiny(size) + buffer[0];
}

static KEEP void loop(double ms) {
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        for (long turn = 0; turn < spins_between_clock_reads / 8; turn++) {
            sink = small(turn, 2) + aligned(16) + variable(16);
        }
    }
}

int main(int argc, char** argv) {
    wait_if_asked();
    loop(2 * unit_ms(argc, argv));
    return 0;
}
