// Usage: closes_library LIBRARY MS
// Opens LIBRARY, which is libbusy.c, spends MS in it, and closes it. It waits if asked before and after that.
#include "burn.h"

#include <dlfcn.h>

int main(int argc, char** argv) {
    void* library = dlopen(argv[1], RTLD_NOW);
    if (library == NULL) {
        return 1;
    }
    wait_if_asked();
    ((void (*)(double))dlsym(library, "in_library"))(atof(argv[2]));
    dlclose(library);
    wait_if_asked();
    return 0;
}
