// The smallest JIT compiler: it makes one loop.
#pragma once

#include "burn.h"

#include <string.h>
#include <sys/mman.h>

// again: dec %rdi; jnz again; ret
static const unsigned char loop_code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};

// Fills the pages with the loop, followed by breakpoints. `where` may be null.
static inline void* generate_loop(void* where, size_t size) {
    void* code = mmap(where, size, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | (where != NULL ? MAP_FIXED : 0), -1, 0);
    memset(code, 0xcc, size);
    return memcpy(code, loop_code, sizeof loop_code);
}

static inline void run_loop(void* code, double ms) {
    for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        ((void (*)(long))code)(1000000);
    }
}
