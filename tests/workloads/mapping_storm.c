// Right answer: maps a page of its own code, and unmaps it, as many times as the argument says.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char** argv) {
    const int program = open("/proc/self/exe", O_RDONLY);
    for (int left = atoi(argv[argc - 1]); left > 0; left--) {
        if (munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, program, 0), 4096) != 0) {
            return 1;
        }
    }
    return 0;
}
