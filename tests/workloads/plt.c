// Right answer: the program's own samples are in main, tiny@plt and strlen@plt, whose target is an IFUNC.
// None are in _init or in the stubs beside those.
#include "burn.h"

#include <string.h>

int cold_before(void);
int tiny(int value);
int cold_after(void);

int main(int argc, char** argv) {
    const char* volatile empty = "";
    volatile size_t sink = argc > 5 ? cold_before() : 0;
    for (const double end = 4 * unit_ms(argc, argv); thread_cpu_ms() < end;) {
        for (int call = 0; call < spins_between_clock_reads; call++) {
            sink = tiny(call);
            sink = strlen(empty);
        }
    }
    return argc > 5 ? cold_after() : (int)sink;
}
