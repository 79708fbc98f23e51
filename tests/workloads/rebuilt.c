// Right answer: a build with -DVERSION=1 spends a unit in v1_hot, and one with -DVERSION=2 in v2_hot,
// whatever is at their path later. v2_cold, which lies where v1_hot did, never runs.
#include "burn.h"

#if VERSION == 1
KEEP void v1_hot(double ms) {
    BURN(ms);
}
#define HOT v1_hot
#else
KEEP void v2_cold(double ms) {
    BURN(ms);
}

KEEP void v2_hot(double ms) {
    BURN(ms);
}
#define HOT v2_hot
#endif

int main(int argc, char** argv) {
    wait_if_asked();
    HOT(unit_ms(argc, argv));
    return 0;
}
