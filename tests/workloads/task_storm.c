// Right answer: as many threads as the second argument says, which do nothing and end one after another.
// Then a child process, "survivor", takes 2 units in after_the_storm.
//
// With WORKLOAD_WAITS it waits twice: before the storm, and once the survivor is there.
#include "burn.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static KEEP void after_the_storm(double ms) {
    BURN(ms);
}

static void* do_nothing(void* unused) {
    return unused;
}

int main(int argc, char** argv) {
    wait_if_asked();
    for (int left = argc > 2 ? atoi(argv[2]) : 1000; left > 0; left--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, do_nothing, NULL) != 0) {
            return 1;
        }
        pthread_join(thread, NULL);
    }
    if (fork() == 0) {
        prctl(PR_SET_NAME, "survivor");
        wait_if_asked();
        after_the_storm(2 * unit_ms(argc, argv));
        _exit(0);
    }
    wait(NULL);
    return 0;
}
