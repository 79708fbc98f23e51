// Right answer: 1 unit in launcher, and 9 in server, though the first process has exited by then.
#include "burn.h"

#include <unistd.h>

static KEEP void launcher(double ms) {
    BURN(ms);
}

static KEEP void server(double ms) {
    BURN(ms);
}

int main(int argc, char** argv) {
    const double unit = unit_ms(argc, argv);
    launcher(unit);
    if (daemon(1, 0) != 0) {
        return 1;
    }
    server(9 * unit);
    return 0;
}
