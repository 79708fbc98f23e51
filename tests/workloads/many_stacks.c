// Right answer: main > twelve calls, each to one of step0 to step7 at random, > leaf takes 1 unit. Nearly
// every sample has a stack of its own.
#include "burn.h"

typedef void Step(unsigned long path, int depth);
static Step* const steps[8];

static KEEP void leaf(void) {
    for (volatile int spin = 0; spin < 4000; spin = spin + 1) {
    }
}

#define STEP(number)                                               \
    static KEEP void step##number(unsigned long path, int depth) { \
        depth > 1 ? steps[path % 8](path / 8, depth - 1) : leaf(); \
        NO_TAIL_CALL();                                            \
    }
STEP(0)
STEP(1)
STEP(2)
STEP(3)
STEP(4)
STEP(5)
STEP(6)
STEP(7)
static Step* const steps[8] = {step0, step1, step2, step3, step4, step5, step6, step7};

int main(int argc, char** argv) {
    unsigned long path = 1;
    for (const double end = thread_cpu_ms() + unit_ms(argc, argv); thread_cpu_ms() < end;) {
        for (int round = 0; round < 100; round++) {
            path = path * 6364136223846793005UL + 1442695040888963407UL;
            steps[path >> 61](path >> 25, 12);
        }
    }
    return 0;
}
