// Usage: large_frames UNIT sparse|huge [thread]
// Right answer: driver>with_sparse_buffer>leaf, or driver>with_huge_table, takes 1 unit, in whole stacks.
// The buffer's pages are never written, so they are absent. The table is larger than any copy of the stack.
#include "burn.h"

#include <pthread.h>
#include <string.h>

static double unit;

KEEP void leaf(void){BURN(unit)}

KEEP void with_sparse_buffer(void) {
    char buffer[24000];
    buffer[0] = 0;
    __asm__ volatile("" ::"r"(buffer) : "memory");
    leaf();
    NO_TAIL_CALL();
}

KEEP void with_huge_table(void) {
    char table[300000];
    memset(table, 1, sizeof table);
    __asm__ volatile("" ::"r"(table) : "memory");
    BURN(unit)
}

KEEP void* driver(void* kind) {
    strcmp(kind, "sparse") == 0 ? with_sparse_buffer() : with_huge_table();
    NO_TAIL_CALL();
    return NULL;
}

int main(int argc, char** argv) {
    unit = unit_ms(argc, argv);
    if (argc > 3) {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, 1 << 20);
        pthread_create(&thread, &attributes, driver, argv[2]);
        return pthread_join(thread, NULL);
    }
    driver(argv[2]);
    return 0;
}
