// Right answer: the main thread made A, A made B, and B made C. A and C take 1 unit each. B does no work,
// but is still the link between them.
#include "burn.h"

#include <pthread.h>
#include <sys/prctl.h>

static double unit;

static KEEP void work_a(void) {
    BURN(unit);
}

static KEEP void work_c(void) {
    BURN(unit);
}

static void run_in_thread(void* (*body)(void*)) {
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
    pthread_join(thread, NULL);
}

static void* thread_c(void* unused) {
    prctl(PR_SET_NAME, "C");
    work_c();
    return unused;
}

static void* thread_b(void* unused) {
    prctl(PR_SET_NAME, "B");
    run_in_thread(thread_c);
    return unused;
}

static void* thread_a(void* unused) {
    prctl(PR_SET_NAME, "A");
    work_a();
    run_in_thread(thread_b);
    return unused;
}

int main(int argc, char** argv) {
    unit = unit_ms(argc, argv);
    run_in_thread(thread_a);
    return 0;
}
