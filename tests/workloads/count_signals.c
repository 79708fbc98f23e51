// Prints "ready", and then "got it" for each SIGTERM, until its input ends. With an argument, it first leaves
// its process group.
#include <signal.h>
#include <unistd.h>

static void tell(int number) {
    (void)number;
    (void)!write(STDOUT_FILENO, "got it\n", 7);
}

int main(int argc, char** argv) {
    (void)argv;
    if (argc > 1) {
        setpgid(0, 0);
    }
    signal(SIGTERM, tell);
    (void)!write(STDOUT_FILENO, "ready\n", 6);
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    return 0;
}
