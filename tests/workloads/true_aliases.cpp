// Right answer: a unit in Order's constructor, and a unit in malloc, free and what they call. Each has
// several symbols, and is one function.
#include "burn.h"

struct Order {
    KEEP explicit Order(double ms);
};

Order::Order(double ms) {
    BURN(ms);
}

int main(int argc, char** argv) {
    const Order order(unit_ms(argc, argv));
    for (const double end = thread_cpu_ms() + unit_ms(argc, argv); thread_cpu_ms() < end;) {
        for (int i = 0; i < 100000; ++i) {
            void* volatile block = malloc(40);
            free(block);
        }
    }
    return 0;
}
