// Right answer: 3 units in `ran` and 1 in `api`. gcc -O2 folds `ran` into `never` and then clones that, so
// that only DWARF still has its name. `unrelated` has the same types but other code. `api` is only an alias
// of `work`.
#include "burn.h"

#define FOLDABLE static __attribute__((noinline))

FOLDABLE void never(double ms, int factor) {
    BURN(ms * factor);
}

FOLDABLE void ran(double ms, int factor) {
    BURN(ms * factor);
}

FOLDABLE void unrelated(double ms, int factor) {
    BURN(ms / factor);
}

FOLDABLE void work(double ms) {
    BURN(ms);
}

void api(double ms) __attribute__((alias("work")));

int main(int argc, char** argv) {
    if (argc > 5) {
        never(argc, 3);
        unrelated(argc, 3);
    }
    ran(unit_ms(argc, argv), 3);
    api(unit_ms(argc, argv));
    return 0;
}
