// Usage: mutual_recursion UNIT ROUNDS
// Right answer: main > (ping > pong), ROUNDS times > ping > bottom takes 1 unit, nearly all on the long line.
#include "burn.h"

static KEEP void bottom(double ms) {
    BURN(ms);  // This line is so long that it cannot fit beside the table of functions in a small window.
}

static void pong(int rounds, double ms);

static KEEP void ping(int rounds, double ms) {
    if (rounds > 0) {
        pong(rounds, ms);
    } else {
        bottom(ms);
    }
    NO_TAIL_CALL();
}

static KEEP void pong(int rounds, double ms) {
    ping(rounds - 1, ms);
    NO_TAIL_CALL();
}

int main(int argc, char** argv) {
    ping(atoi(argv[2]), unit_ms(argc, argv));
    return 0;
}
