// Right answer: the command line starts with "title". Like a server that shows its state in ps, this program
// writes over its arguments; it leaves no terminator between them and the variables that follow.
#include "burn.h"

#include <string.h>

extern char** environ;

int main(int argc, char** argv) {
    (void)argc;
    char* const start = argv[0];
    size_t size = 0;
    for (char** variable = environ; *variable != NULL; variable++) {
        size = *variable + strlen(*variable) - start;
    }
    const int waits = getenv("WORKLOAD_WAITS") != NULL;
    for (size_t i = 0; i < size; i++) {
        start[i] = start[i] == '\0' ? ' ' : start[i];
    }
    memcpy(start, "title", strlen("title"));
    clearenv();
    if (waits) {
        setenv("WORKLOAD_WAITS", "1", 1);
    }
    wait_if_asked();
    BURN(20);
    return 0;
}
