// Usage: recursion UNIT DEPTH
// Right answer: main > descend, DEPTH times > leaf takes 1 unit. A level has at least 48 bytes of stack.
#include "burn.h"

static KEEP void leaf(double ms) {
    BURN(ms);
}

static KEEP void descend(int levels, double ms) {
    volatile char pad[32];
    pad[0] = 0;
    if (levels > 1) {
        descend(levels - 1, ms);
    } else {
        leaf(ms);
    }
    pad[1] = pad[0];
}

int main(int argc, char** argv) {
    descend(atoi(argv[2]), unit_ms(argc, argv));
    return 0;
}
