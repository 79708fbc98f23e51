// Right answer: main>on_main and fiber_body>on_fiber take 1 unit each. A fiber's stack is whole at its start.
#include "burn.h"

#include <ucontext.h>

enum { turns = 20, stack_size = 65536 };
static ucontext_t home, away;
static double turn_ms;

KEEP void on_main(void){BURN(turn_ms)}

KEEP void on_fiber(void){BURN(turn_ms)}

KEEP void fiber_body(void) {
    for (;;) {
        on_fiber();
        swapcontext(&away, &home);
    }
}

int main(int argc, char** argv) {
    turn_ms = unit_ms(argc, argv) / turns;
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = malloc(stack_size), .ss_size = stack_size};
    makecontext(&away, fiber_body, 0);
    for (int turn = 0; turn < turns; turn++) {
        on_main();
        swapcontext(&home, &away);
    }
    return 0;
}
