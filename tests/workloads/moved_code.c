// Usage: moved_code UNIT copy|mmap|mremap LIBRARY, where the library is this file built with -DLIBRARY.
// Right answer: in_library takes a unit. With `copy`, its pages are then replaced by an anonymous copy,
// and it takes another. Otherwise the library is closed, and generated code takes a unit at its address.
#define _GNU_SOURCE
#include "generated.h"

#include <dlfcn.h>
#include <stdint.h>

#ifdef LIBRARY
KEEP void in_library(double ms) {
    BURN(ms);
}
#else
enum { page_size = 4096 };

int main(int argc, char** argv) {
    const double unit = unit_ms(argc, argv);
    void* library = dlopen(argv[3], RTLD_NOW);
    void (*in_library)(double) = dlsym(library, "in_library");
    char* page = (char*)((uintptr_t)in_library / page_size * page_size);
    in_library(unit);

    if (strcmp(argv[2], "copy") == 0) {
        static char saved[page_size];
        memcpy(saved, page, page_size);
        memcpy(generate_loop(page, page_size), saved, page_size);
        mprotect(page, page_size, PROT_READ | PROT_EXEC);
        wait_if_asked();
        in_library(unit);
        return 0;
    }
    void* elsewhere = generate_loop(NULL, page_size);
    dlclose(library);
    if (strcmp(argv[2], "mremap") == 0) {
        mremap(elsewhere, page_size, page_size, MREMAP_MAYMOVE | MREMAP_FIXED, page);
    } else {
        generate_loop(page, page_size);
    }
    run_loop(memcpy(in_library, loop_code, sizeof loop_code), unit);
    return 0;
}
#endif
