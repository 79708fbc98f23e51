// Right answer: 1 unit in in_program and 3 in in_library, which lies in libbusy.so. libidle.so is mapped
// as code too, but none of it ever runs.
#include "burn.h"

void in_library(double ms);

static KEEP void in_program(double ms) {
    BURN(ms);
}

int main(int argc, char** argv) {
    wait_if_asked();
    in_program(unit_ms(argc, argv));
    in_library(3 * unit_ms(argc, argv));
    return 0;
}
