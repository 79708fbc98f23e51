// Right answer: sixteen threads, named pool-0 to pool-15, take 1 unit each in job. They are one process, and
// so one tower in a flame graph; sixteen only with --group-by=thread.
#include "burn.h"

#include <pthread.h>
#include <sys/prctl.h>

enum { thread_count = 16 };

static double unit;

static KEEP void job(void) {
    BURN(unit);
}

static void* worker(void* name) {
    prctl(PR_SET_NAME, name);
    job();
    return NULL;
}

int main(int argc, char** argv) {
    pthread_t threads[thread_count];
    char names[thread_count][16];
    unit = unit_ms(argc, argv);
    for (int number = 0; number < thread_count; number++) {
        snprintf(names[number], sizeof names[number], "pool-%d", number);
        pthread_create(&threads[number], NULL, worker, names[number]);
    }
    for (int number = 0; number < thread_count; number++) {
        pthread_join(threads[number], NULL);
    }
    return 0;
}
