// Right answer: as many children as the argument says, all of the kind fork, one after another. Child N
// exits at once with the status N % 256.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
    for (int number = 0; number < atoi(argv[argc - 1]); number++) {
        if (fork() == 0) {
            _exit(number);
        }
        if (wait(NULL) < 0) {
            return 1;
        }
    }
    return 0;
}
