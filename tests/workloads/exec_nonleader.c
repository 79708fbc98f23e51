// Right answer: one process of two tasks. The first takes 1 unit in leader_work. The second takes 1 in
// thread_work, runs this program again by exec, takes 2 in after_exec, and exits with status 5.
#include "burn.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

static char** arguments;

static KEEP void leader_work(double ms) {
    BURN(ms);
}

static KEEP void thread_work(double ms) {
    BURN(ms);
}

static KEEP void after_exec(double ms) {
    BURN(ms);
}

static void* work_and_exec(void* unit) {
    prctl(PR_SET_NAME, "execer");
    thread_work(atof(unit));
    execl(arguments[0], arguments[0], unit, "again", NULL);
    exit(1);
}

int main(int argc, char** argv) {
    if (argc > 2) {
        after_exec(2 * unit_ms(argc, argv));
        return 5;
    }
    arguments = argv;
    leader_work(unit_ms(argc, argv));
    pthread_t thread;
    pthread_create(&thread, NULL, work_and_exec, argc > 1 ? argv[1] : "100");
    pause();
}
