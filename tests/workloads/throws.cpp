// Right answer: nearly all of 1 unit is beneath check(), which throws from its cold part. Compiled a second
// time with -DTWIN, it has a second static function of that name, beneath twin().
#include "burn.h"

#include <stdexcept>

static KEEP int check(int value) {
    if (value < 0) {
        throw std::range_error("negative");
    }
    return value + 1;
}

static inline __attribute__((always_inline)) void keep_checking(double ms) {
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        for (int turn = 0; turn < 200; turn++) {
            try {
                check(-1);
            } catch (const std::range_error&) {
            }
        }
    }
}

#ifdef TWIN
KEEP void twin(double ms) {
    keep_checking(ms);
}
#else
void twin(double ms) __attribute__((weak));

int main(int argc, char** argv) {
    keep_checking(unit_ms(argc, argv));
    if (twin != nullptr) {
        twin(3 * unit_ms(argc, argv));
    }
}
#endif
