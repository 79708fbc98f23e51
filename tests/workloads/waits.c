// The thread "subject" spends 30% of its life asleep in take_nap, 20% in take_lock, where "holder" wakes it
// from release_lock, and 50% running in compute. "forgotten" is blocked in never_woken throughout.
//
// The argument is the number of rounds, of 100 ms each. A busy machine stretches them, so it prints the
// nanoseconds that each of the three functions really took.
#include "burn.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t asked, held;

KEEP void compute(void) {
    BURN(50);
}

KEEP void take_nap(void) {
    usleep(30000);
    NO_TAIL_CALL();
}

KEEP void take_lock(void) {
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    NO_TAIL_CALL();
}

KEEP void release_lock(void) {
    pthread_mutex_unlock(&lock);
    NO_TAIL_CALL();
}

KEEP void never_woken(void) {
    pause();
    NO_TAIL_CALL();
}

static void* holder(void* unused) {
    prctl(PR_SET_NAME, "holder");
    while (sem_wait(&asked) == 0) {
        pthread_mutex_lock(&lock);
        sem_post(&held);
        usleep(20000);
        release_lock();
    }
    return unused;
}

static void* forgotten(void* unused) {
    prctl(PR_SET_NAME, "forgotten");
    never_woken();
    return unused;
}

static void add_time_of(void (*function)(void), long* total) {
    const long start = wall_ns();
    function();
    *total += wall_ns() - start;
}

int main(int argc, char** argv) {
    pthread_t thread;
    pthread_create(&thread, NULL, holder, NULL);
    pthread_create(&thread, NULL, forgotten, NULL);
    prctl(PR_SET_NAME, "subject");
    wait_if_asked();

    long nap = 0, locking = 0, computing = 0;
    for (int round = argc > 1 ? atoi(argv[1]) : 20; round > 0; round--) {
        add_time_of(take_nap, &nap);
        sem_post(&asked);
        sem_wait(&held);
        add_time_of(take_lock, &locking);
        add_time_of(compute, &computing);
    }
    printf("take_nap %ld\ntake_lock %ld\ncompute %ld\n", nap, locking, computing);
}
