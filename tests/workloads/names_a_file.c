// Build with -DNAMED='"PATH"'.
// Right answer: its debug data puts all its time on the first lines of that file, which it never opens.
#include "burn.h"

#line 1 NAMED
int main(void) {
    BURN(30);
    return 0;
}
