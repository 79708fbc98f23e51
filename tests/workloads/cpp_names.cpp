// Right answer: 1 unit each in shapes::Grid<int>::fill(double), shapes::area(double) and
// shapes::area(double, char const*). The overloads are two rows.
#include "burn.h"

namespace shapes {

template <class Cell>
struct Grid {
    KEEP void fill(double ms) { BURN(ms); }
};

KEEP void area(double ms) {
    BURN(ms);
}

KEEP void area(double ms, const char* /*label*/) {
    BURN(ms);
}

}  // namespace shapes

int main(int argc, char** argv) {
    const double unit = unit_ms(argc, argv);
    shapes::Grid<int>().fill(unit);
    shapes::area(unit);
    shapes::area(unit, "square");
    return 0;
}
