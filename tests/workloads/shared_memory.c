// Right answer: two children take 2 units each in in_library, in a library that neither of them opened.
// "sharer" has its parent's memory, by CLONE_VM, and was made before the parent opened the library.
// "copier" was forked afterwards, and runs only once the parent has closed it again.
//
// Usage: shared_memory UNIT LIBBUSY.SO
#define _GNU_SOURCE
#include "burn.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static double unit;
static void (*volatile in_library)(double ms);
static int go_ahead[2];

static int work_when_told(void* name) {
    prctl(PR_SET_NAME, name);
    char byte;
    if (read(go_ahead[0], &byte, 1) != 1) {
        return 1;
    }
    in_library(2 * unit);
    return 0;
}

static void let_the_child_work(void) {
    if (write(go_ahead[1], "", 1) != 1) {
        exit(1);
    }
    wait(NULL);
}

int main(int argc, char** argv) {
    static _Alignas(16) char stack[256 * 1024];
    unit = unit_ms(argc, argv);
    if (pipe(go_ahead) != 0 ||
        clone(work_when_told, stack + sizeof stack, CLONE_VM | SIGCHLD, "sharer") < 0) {
        return 1;
    }
    void* library = dlopen(argv[2], RTLD_NOW);
    in_library = dlsym(library, "in_library");
    let_the_child_work();

    if (fork() == 0) {
        _exit(work_when_told("copier"));
    }
    dlclose(library);
    let_the_child_work();
    return 0;
}
