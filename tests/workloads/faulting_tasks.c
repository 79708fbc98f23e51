// Right answer: after the wait, the first thread makes one unit of page faults, the second two, and a child
// of the main thread four. The unit is the argument.
#include "burn.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t go;

static void fault(long count) {
    const long page_size = sysconf(_SC_PAGESIZE);
    volatile char* pages = mmap(NULL, count * page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((char*)pages, count * page_size, MADV_NOHUGEPAGE);
    for (long page = 0; page < count; page++) {
        (void)pages[page * page_size];
    }
}

static void* wait_and_fault(void* count) {
    pthread_barrier_wait(&go);
    fault((long)count);
    return NULL;
}

int main(int argc, char** argv) {
    const long unit = atol(argv[argc - 1]);
    pthread_t threads[2];
    pthread_barrier_init(&go, NULL, 3);
    for (long i = 0; i < 2; i++) {
        pthread_create(&threads[i], NULL, wait_and_fault, (void*)((i + 1) * unit));
    }
    wait_if_asked();
    pthread_barrier_wait(&go);
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
    }
    if (fork() == 0) {
        fault(4 * unit);
        _exit(0);
    }
    wait(NULL);
    return 0;
}
