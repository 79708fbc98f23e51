// Right answer: 1 unit in in_user_space, and 3 in the kernel, mostly in its random number generator.
#include "burn.h"

#include <fcntl.h>
#include <unistd.h>

static KEEP void in_user_space(double ms) {
    BURN(ms);
}

static int read_random_bytes(double ms) {
    static char buffer[65536];
    const int source = open("/dev/urandom", O_RDONLY);
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        if (read(source, buffer, sizeof buffer) < 0) {
            return 1;
        }
    }
    return 0;
}

int main(int argc, char** argv) {
    in_user_space(unit_ms(argc, argv));
    return read_random_bytes(3 * unit_ms(argc, argv));
}
