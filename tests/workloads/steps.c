// Usage: steps NAME
// Right answer: what it prints. About ten times a second a new thread, NAME.NUMBER, spends 10 ms and then
// prints its name, when it began and ended by CLOCK_MONOTONIC, and its CPU time, all in nanoseconds.
// It ends when its standard input does.
#define SPINS 100000
#include "burn.h"

#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char* run_name;

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static KEEP void* step(void* number) {
    char name[16];
    snprintf(name, sizeof name, "%s.%ld", run_name, (long)number);
    prctl(PR_SET_NAME, name);
    const long long began = now();
    BURN(10);
    char line[96];  // The process's exit could flush half of what dprintf prints.
    const int size =
        snprintf(line, sizeof line, "%s %lld %lld %.0f\n", name, began, now(), thread_cpu_ms() * 1e6);
    if (write(STDOUT_FILENO, line, size) != size) {
        exit(1);
    }
    pause();  // A dead thread may be folded together with its siblings.
    return NULL;
}

int main(int argc, char** argv) {
    run_name = argv[argc - 1];
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    long number = 0;
    do {
        pthread_t thread;
        if (pthread_create(&thread, NULL, step, (void*)number++) != 0) {
            return 1;
        }
    } while (poll(&input, 1, 100) == 0);
    return 0;
}
