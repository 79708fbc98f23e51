// Right answer: as many page faults in touch_pages as the argument says.
#include "burn.h"

#include <sys/mman.h>

enum { page_size = 4096 };

static KEEP void touch_pages(const volatile char* pages, long count) {
    for (long page = 0; page < count; page++) {
        (void)pages[page * page_size];
    }
}

int main(int argc, char** argv) {
    const long count = atol(argv[argc - 1]);
    char* pages = mmap(NULL, count * page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * page_size, MADV_NOHUGEPAGE);
    touch_pages(pages, count);
    return 0;
}
