// Right answer: same() takes 2 units. changed() takes 4, or 1 in a build with -DFASTER, which lacks the
// 1 unit of dropped() too. So in that build changed() is down 75%, and same() only has a larger share.
#include "burn.h"

KEEP void changed(double ms) {
    BURN(ms);
}

KEEP void same(double ms) {
    BURN(ms);
}

#ifndef FASTER
KEEP void dropped(double ms) {
    BURN(ms);
}
#endif

int main(int argc, char** argv) {
    const double unit = unit_ms(argc, argv);
#ifdef FASTER
    changed(unit);
#else
    changed(4 * unit);
    dropped(unit);
#endif
    same(2 * unit);
    return 0;
}
