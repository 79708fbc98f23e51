// Right answer: the program's own samples are in main, tiny@plt and strlen@plt, whose target is an IFUNC.
// None are in _init or in the stubs beside those.
#include "burn.h"

#include <string.h>

int cold_before(void);
int tiny(int value);
int cold_after(void);

// A stub is one jump, on which some CPUs are almost never interrupted. An interrupt tends to land just after
// a slow instruction, so the stubs are called through pointers that are not in the cache.
static int (*tiny_stub)(int);
static size_t (*strlen_stub)(const char*);
#define FIND_STUB(function) __asm__("lea " #function "@PLT(%%rip), %0" : "=r"(function##_stub))
#define EVICT(pointer) __asm__ volatile("clflush %0; mfence" : : "m"(pointer) : "memory")

int main(int argc, char** argv) {
    const char* volatile empty = "";
    volatile size_t sink = argc > 5 ? cold_before() : 0;
    FIND_STUB(tiny);
    FIND_STUB(strlen);
    for (const double end = 4 * unit_ms(argc, argv); thread_cpu_ms() < end;) {
        for (int call = 0; call < 2000; call++) {
            EVICT(tiny_stub);
            sink = tiny_stub(call);
            EVICT(strlen_stub);
            sink = strlen_stub(empty);
        }
    }
    return argc > 5 ? cold_after() : (int)sink;
}
