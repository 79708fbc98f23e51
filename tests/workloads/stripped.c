// Right answer, after linking with -rdynamic and stripping: all 4 units are in one function without a name.
// None are in the exported functions around it, even in one that has no size (-DNOSIZE).
#include "burn.h"

KEEP void exported_before(void) {
    puts("before");
}

#ifdef NOSIZE
__asm__(
    ".text\n"
    ".globl without_size\n"
    ".type without_size, @function\n"
    "without_size: ret\n");
#endif

static KEEP void secret(double ms) {
    BURN(ms);
}

KEEP void exported_after(void) {
    puts("after");
}

int main(int argc, char** argv) {
    secret(4 * unit_ms(argc, argv));
    return 0;
}
