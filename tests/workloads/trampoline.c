// Right answer: main>run>generated>leaf takes 1 unit, in whole stacks. `generated` keeps no frame pointer,
// like the trampolines of python -X perf, and the register holds that of an outer frame.
#include "generated.h"

#include <unistd.h>

// sub $8, %rsp; call *%rdi; add $8, %rsp; ret
static const unsigned char trampoline[] = {0x48, 0x83, 0xec, 0x08, 0xff, 0xd7, 0x48, 0x83, 0xc4, 0x08, 0xc3};
static double unit;

KEEP void leaf(void){BURN(unit)}

// Unoptimized, its variables look like those that HotSpot's interpreter keeps.
KEEP void run(void* code, long* result) {
    long* volatile destination = result;
    volatile long count = 0;
    ((void (*)(void (*)(void)))code)(leaf);
    *destination = count;
}

int main(int argc, char** argv) {
    unit = unit_ms(argc, argv);
    void* code = memcpy(generate_loop(NULL, 4096), trampoline, sizeof trampoline);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    fprintf(map, "%lx %zx generated\n", (unsigned long)code, sizeof trampoline);
    fclose(map);
    long result;
    run(code, &result);
    printf("%d\n", getpid());
    return 0;
}
