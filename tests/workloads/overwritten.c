// Usage: overwritten UNIT LIBRARY COMMAND, where the library is this file built with -DNAME=v1_hot.
// Right answer: a unit in v1_hot, and after the command a unit in whatever is then at that address.
#ifdef NAME
void NAME(void) {
    for (volatile long spin = 0; spin < 400000; spin = spin + 1) {
    }
}
#else
#include "burn.h"

#include <dlfcn.h>
#include <unistd.h>

static void run(void (*function)(void), double ms) {
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        function();
    }
}

int main(int argc, char** argv) {
    void (*function)(void) = dlsym(dlopen(argv[2], RTLD_NOW), "v1_hot");
    run(function, unit_ms(argc, argv));
    const int status = system(argv[3]);
    run(function, unit_ms(argc, argv));
    _exit(status);  // The loader's view of the library may be stale, so its exit handlers must not run.
}
#endif
