// Right answer: it takes one unit, evenly over 100 functions, so a longer run is slower all over and in no
// one function beyond its noise.
#define SPINS 50000
#include "burn.h"

// clang-format off
#define TEN(DO, n) DO(n##0) DO(n##1) DO(n##2) DO(n##3) DO(n##4) DO(n##5) DO(n##6) DO(n##7) DO(n##8) DO(n##9)
#define HUNDRED(DO) TEN(DO, 0) TEN(DO, 1) TEN(DO, 2) TEN(DO, 3) TEN(DO, 4) \
                    TEN(DO, 5) TEN(DO, 6) TEN(DO, 7) TEN(DO, 8) TEN(DO, 9)
// clang-format on

#define DEFINE_STEP(number)              \
    KEEP void step_##number(double ms) { \
        BURN(ms);                        \
    }
#define CALL_STEP(number) step_##number(unit / 100);

HUNDRED(DEFINE_STEP)

int main(int argc, char** argv) {
    const double unit = unit_ms(argc, argv);
    HUNDRED(CALL_STEP)
    return 0;
}
