// Right answer: maps a page of its own code as many times as the argument says, and keeps them all. It
// spends a moment in between after each hundred.
#include "burn.h"

#include <fcntl.h>
#include <sys/mman.h>

static KEEP void between(void) {
    for (const double end = thread_cpu_ms() + 2; thread_cpu_ms() < end;) {
    }
}

int main(int argc, char** argv) {
    const int program = open("/proc/self/exe", O_RDONLY);
    for (int left = atoi(argv[argc - 1]); left > 0; left--) {
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, program, 0) == MAP_FAILED) {
            return 1;
        }
        if (left % 100 == 0) {
            between();
        }
    }
    return 0;
}
