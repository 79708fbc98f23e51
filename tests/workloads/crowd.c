// Right answer: as many threads as the first argument says are all runnable at once, in jostle, until they
// have had the second argument's milliseconds of CPU between them.
#include "burn.h"

#include <pthread.h>

static pthread_barrier_t all_started;
static double ms_each;

static KEEP void* jostle(void* unused) {
    pthread_barrier_wait(&all_started);
    while (thread_cpu_ms() < ms_each) {
        for (volatile int spin = 0; spin < 20000; spin = spin + 1) {
        }
    }
    return unused;
}

int main(int argc, char** argv) {
    const int count = argc > 2 ? atoi(argv[1]) : 0;
    if (count <= 0) {
        return 2;
    }
    ms_each = atof(argv[2]) / count;
    pthread_t* threads = calloc(count, sizeof *threads);
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 256 * 1024);
    pthread_barrier_init(&all_started, NULL, count);
    for (int i = 0; i < count; i++) {
        if (pthread_create(&threads[i], &small_stack, jostle, NULL) != 0) {
            return 1;
        }
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    return 0;
}
