// Right answer: two processes of 4.5 units each. In each, four threads named "worker" take 1 unit apiece
// (a quarter in parse, the rest in handle), and one named "logger" takes half a unit in log_line.
#include "burn.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { workers = 4, requests = 5 };

static double unit;

static KEEP void parse(double ms) {
    BURN(ms);
}

static KEEP void handle(double ms) {
    BURN(ms);
}

static KEEP void log_line(double ms) {
    BURN(ms);
}

static void* worker(void* unused) {
    prctl(PR_SET_NAME, "worker");
    for (int request = 0; request < requests; request++) {
        parse(0.25 * unit / requests);
        handle(0.75 * unit / requests);
        usleep(1000);
    }
    return unused;
}

static void* logger(void* unused) {
    prctl(PR_SET_NAME, "logger");
    log_line(0.5 * unit);
    return unused;
}

int main(int argc, char** argv) {
    unit = unit_ms(argc, argv);
    const pid_t child = fork();

    pthread_t threads[workers + 1];
    for (int i = 0; i <= workers; i++) {
        pthread_create(&threads[i], NULL, i < workers ? worker : logger, NULL);
    }
    for (int i = 0; i <= workers; i++) {
        pthread_join(threads[i], NULL);
    }

    if (child != 0) {
        waitpid(child, NULL, 0);
    }
    return 0;
}
