// Right answer: 2,000 threads, all alive at once, take half a millisecond each in tiny_work. Then the main
// thread takes as much as all of them did in long_work: 50% each.
#include "burn.h"

#include <pthread.h>
#include <stdatomic.h>

enum { thread_count = 2000, stack_size = 64 * 1024 };

static pthread_barrier_t all_started;
static atomic_long tiny_total_us;

// BURN would overshoot so short a time.
#define BURN_FINELY(ms)                                                       \
    for (const double end = thread_cpu_ms() + (ms); thread_cpu_ms() < end;) { \
        for (volatile long spin = 0; spin < 20000; spin++) {                  \
        }                                                                     \
    }

static KEEP void tiny_work(double ms) {
    BURN_FINELY(ms);
}

static KEEP void long_work(double ms) {
    BURN_FINELY(ms);
}

static void* short_lived(void* unused) {
    pthread_barrier_wait(&all_started);
    const double start = thread_cpu_ms();
    tiny_work(0.5);
    tiny_total_us += (long)(1000 * (thread_cpu_ms() - start));
    return unused;
}

int main(void) {
    static pthread_t threads[thread_count];
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, stack_size);
    pthread_barrier_init(&all_started, NULL, thread_count);
    for (int i = 0; i < thread_count; i++) {
        if (pthread_create(&threads[i], &small_stack, short_lived, NULL) != 0) {
            return 1;
        }
    }
    for (int i = 0; i < thread_count; i++) {
        pthread_join(threads[i], NULL);
    }
    long_work(tiny_total_us / 1000.0);
    return 0;
}
