// Right answer: three children, of the kinds fork, vfork and vfork (which is what posix_spawn uses), in
// that order. Each runs this program again and takes 1 unit in child_work.
#include "burn.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern char** environ;

static KEEP void child_work(double ms) {
    BURN(ms);
}

int main(int argc, char** argv) {
    if (argc > 2) {
        child_work(unit_ms(argc, argv));
        return 0;
    }
    char* command[] = {argv[0], argc > 1 ? argv[1] : "100", "child", NULL};

    if (fork() == 0) {
        execv(command[0], command);
        _exit(1);
    }
    wait(NULL);

    if (vfork() == 0) {
        execv(command[0], command);
        _exit(1);
    }
    wait(NULL);

    posix_spawn(NULL, command[0], NULL, NULL, command, environ);
    wait(NULL);
    return 0;
}
