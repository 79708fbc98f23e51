// Right answer at -O2: hashing::mix, inlined into two callers, takes 2 units, and the inlined
// Counter::count_up takes 1. The last unit is the own code of sort_and_count and of what std::sort and
// std::unordered_map inline into it.
#include "burn.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#define INLINE inline __attribute__((always_inline))

namespace hashing {

template <class Number>
INLINE Number mix(Number value) {  // The definition of mix.
    for (int round = 0; round < spins_between_clock_reads; round++) {
        value = (value ^ (value >> 7)) * 0x9e3779b97f4a7c15ULL;
    }
    return value;
}

}  // namespace hashing

namespace {

struct Counter {
    static INLINE void count_up() {
        for (volatile long spin = 0; spin < spins_between_clock_reads;) {
            spin = spin + 1;
        }
    }
};

volatile unsigned long sink = 1;

}  // namespace

KEEP void first_caller(double ms) {
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        sink = hashing::mix(sink + 1);
    }
}

KEEP void second_caller(double ms) {
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        sink = hashing::mix(sink + 2);
    }
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        Counter::count_up();
    }
}

KEEP void sort_and_count(double ms) {
    std::vector<unsigned long> values(10000);
    std::unordered_map<std::string, std::vector<int>> groups;
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        for (unsigned long& value : values) {
            value = sink = sink * 6364136223846793005ULL + 1;
        }
        std::sort(values.begin(), values.end(), [](auto left, auto right) { return left > right; });
        for (const unsigned long value : values) {
            groups[std::to_string(value % 500)].assign(1, 1);
        }
    }
}

int main(int argc, char** argv) {
    first_caller(unit_ms(argc, argv));
    second_caller(unit_ms(argc, argv));
    sort_and_count(unit_ms(argc, argv));
    return 0;
}
