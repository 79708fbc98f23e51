// Right answer: as fibers.c, with two of Boost's fibers.
#include "burn.h"

#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>

extern "C" KEEP void on_main(double ms) {
    BURN(ms)
}

extern "C" KEEP void on_fiber(double ms) {
    BURN(ms)
}

extern "C" KEEP void fiber_body(double ms) {
    for (int turn = 0; turn < 10; turn++) {
        on_fiber(ms / 10);
        boost::this_fiber::yield();
    }
}

int main(int argc, char** argv) {
    boost::fibers::fiber one(fiber_body, unit_ms(argc, argv) / 2);
    boost::fibers::fiber other(fiber_body, unit_ms(argc, argv) / 2);
    on_main(unit_ms(argc, argv));
    one.join();
    other.join();
}
