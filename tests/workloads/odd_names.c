// Right answer: a thread of each name below takes 1 unit in the function with the odd name. Every output
// keeps these names, and the marked line, as text.
#include "burn.h"

#include <pthread.h>
#include <sys/prctl.h>

static const char* const names[] = {"a b 12/34",         "new\nline",    "semi;colon",  "bad\xff\xfe",
                                    "caf\xc3\xa9 \"q\"", "</script><b>", "\x1b[31mred", "=1+1,'x'",
                                    "<!--<script>",      "]]>&amp;"};
static double unit;

KEEP void work(void) __asm__("\"=odd<i>;,'&name\"");
KEEP void work(void) {
    BURN(unit);  // </script><b id="injected"> & ]]> The marked line.
}

static void* run(void* name) {
    prctl(PR_SET_NAME, name);
    work();
    return NULL;
}

int main(int argc, char** argv) {
    unit = unit_ms(argc, argv);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, run, (void*)names[i]);
        pthread_join(thread, NULL);
    }
    return 0;
}
