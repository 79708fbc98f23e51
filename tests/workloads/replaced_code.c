// Usage: replaced_code UNIT at-exit|never|patched
// Right answer: generated code takes 3 units, and then other code at its address takes 1.
//   at-exit  only the later code is named, "second", as the process ends
//   never    only the earlier code is named, "first"
//   patched  the code is named "first", and only a constant in it changes
#include "generated.h"

#include <unistd.h>

// mov $CONSTANT, %eax; then nops; then the loop.
static void write_code(unsigned char* code, int constant, unsigned char nop) {
    enum { loop_at = 48 };
    code[0] = 0xb8;
    memcpy(code + 1, &constant, sizeof constant);
    memset(code + 5, nop, loop_at - 5);
    memcpy(code + loop_at, loop_code, sizeof loop_code);
}

static void write_map(void* code, const char* name) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    fprintf(map, "%lx 40 %s\n", (unsigned long)code, name);
    fclose(map);
}

int main(int argc, char** argv) {
    const int is_at_exit = strcmp(argv[2], "at-exit") == 0;
    unsigned char* code = generate_loop(NULL, 4096);
    write_code(code, 1, 0x90);
    if (!is_at_exit) {
        write_map(code, "first");
    }
    run_loop(code, 3 * unit_ms(argc, argv));
    write_code(code, 2, strcmp(argv[2], "patched") == 0 ? 0x90 : 0xf8);  // That is clc.
    run_loop(code, unit_ms(argc, argv));
    if (is_at_exit) {
        write_map(code, "second");
    }
    printf("%d\n", getpid());
    return 0;
}
