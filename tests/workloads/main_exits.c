// Right answer: one process. Its first thread takes 1 unit in main_work and ends. Only then does the thread
// "survivor" take 3 units in survivor_work, and end the process with status 6.
#include "burn.h"

#include <pthread.h>
#include <sys/prctl.h>

static double unit;
static pthread_t main_thread;

static KEEP void main_work(double ms) {
    BURN(ms);
}

static KEEP void survivor_work(double ms) {
    BURN(ms);
}

static void* survive(void* unused) {
    (void)unused;
    prctl(PR_SET_NAME, "survivor");
    pthread_join(main_thread, NULL);
    wait_if_asked();
    survivor_work(3 * unit);
    exit(6);
}

int main(int argc, char** argv) {
    unit = unit_ms(argc, argv);
    main_thread = pthread_self();
    main_work(unit);
    pthread_t survivor;
    pthread_create(&survivor, NULL, survive, NULL);
    pthread_exit(NULL);
}
