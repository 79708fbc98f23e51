// Right answer: all time is in sum_prices. count_retries never runs, but has the same code, so a compiler or
// a linker may give the two one body. Its row must then have both names.
//
// gcc -O2 folds them as they are. With -DEXPORTED it takes a linker's --icf=all. It is also C++.
#include "burn.h"

#ifdef EXPORTED
#define FOLDABLE KEEP
#else
#define FOLDABLE static __attribute__((noinline))
#endif

FOLDABLE void count_retries(double ms) {
    BURN(ms);
}

FOLDABLE void sum_prices(double ms) {
    BURN(ms);
}

int main(int argc, char** argv) {
    if (argc > 5) {
        count_retries(argc);
    }
    sum_prices(unit_ms(argc, argv));
    return 0;
}
