// Usage: timed FILE COMMAND [ARGUMENT...]
//
// Runs the command, and writes to FILE its wall seconds, its CPU seconds and its peak resident bytes, with
// those of all that it waited for. GNU time rounds to 10 ms, and a child of Python starts with Python's peak.
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double seconds(struct timeval time) {
    return time.tv_sec + time.tv_usec / 1e6;
}

int main(int argc, char** argv) {
    if (argc < 3) {
        errx(2, "usage: timed FILE COMMAND [ARGUMENT...]");
    }
    const double start = now();
    const pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0) {
        err(1, "running %s", argv[2]);
    }
    const double wall = now() - start;

    FILE* file = fopen(argv[1], "w");
    if (file == NULL) {
        err(1, "%s", argv[1]);
    }
    fprintf(file, "%f %f %ld\n", wall, seconds(usage.ru_utime) + seconds(usage.ru_stime),
            usage.ru_maxrss * 1024);
    if (fclose(file) != 0) {
        err(1, "%s", argv[1]);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
