// Right answer: eight processes spend 1 unit of elapsed time in sleeps of 200 microseconds.
#include "burn.h"

#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
    const double end = wall_ns() + 1e6 * unit_ms(argc, argv);
    for (int doubling = 0; doubling < 3; doubling++) {
        fork();
    }
    while (wall_ns() < end) {
        usleep(200);
    }
    while (wait(NULL) > 0) {
    }
    return 0;
}
