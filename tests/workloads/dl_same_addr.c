// Right answer: 3 units in in_a, in the first library, and then 1 in in_b, in the second, which is loaded
// where the first was. It prints the two functions' addresses.
//
// Usage: dl_same_addr UNIT FIRST SECOND, with libbusy.c built as -Din_library=in_a and as in_b.
#include "burn.h"

#include <dlfcn.h>

static void load_and_run(const char* path, const char* name, double ms) {
    void* library = dlopen(path, RTLD_NOW);
    void (*work)(double) = dlsym(library, name);
    printf("%p\n", (void*)work);
    work(ms);
    dlclose(library);
}

int main(int argc, char** argv) {
    load_and_run(argv[2], "in_a", 3 * unit_ms(argc, argv));
    load_and_run(argv[3], "in_b", unit_ms(argc, argv));
    return 0;
}
