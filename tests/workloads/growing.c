// Right answer: 1 unit each in in_main_thread, in_old_thread, in_new_thread and in_new_process. The old
// thread is there when the program waits; it makes the other two afterwards. The exit status is 3.
#include "burn.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static double unit;
static pthread_barrier_t meeting;

static KEEP void in_main_thread(void) {
    BURN(unit);
}

static KEEP void in_old_thread(void) {
    BURN(unit);
}

static KEEP void in_new_thread(void) {
    BURN(unit);
}

static KEEP void in_new_process(void) {
    BURN(unit);
}

static void* new_thread(void* unused) {
    prctl(PR_SET_NAME, "new-thread");
    in_new_thread();
    return unused;
}

static void* old_thread(void* unused) {
    prctl(PR_SET_NAME, "old-thread");
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    in_old_thread();

    pthread_t thread;
    pthread_create(&thread, NULL, new_thread, NULL);
    pthread_join(thread, NULL);

    if (fork() == 0) {
        prctl(PR_SET_NAME, "new-process");
        in_new_process();
        _exit(0);
    }
    wait(NULL);
    return unused;
}

int main(int argc, char** argv) {
    unit = unit_ms(argc, argv);
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_t thread;
    pthread_create(&thread, NULL, old_thread, NULL);
    pthread_barrier_wait(&meeting);
    wait_if_asked();
    pthread_barrier_wait(&meeting);
    in_main_thread();
    pthread_join(thread, NULL);
    return 3;
}
