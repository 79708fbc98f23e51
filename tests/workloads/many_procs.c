// Right answer: 5,000 children (or as many as the argument says), made by fork and exec. Each lives for
// about one sampling period. The program prints the CPU time of them all and itself, in ms.
#include "burn.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static KEEP void short_work(void) {
    for (volatile long spin = 0; spin < 30000; spin++) {
    }
}

static double in_ms(struct timeval time) {
    return time.tv_sec * 1e3 + time.tv_usec / 1e3;
}

int main(int argc, char** argv) {
    if (argc > 1 && strcmp(argv[1], "child") == 0) {
        short_work();
        return 0;
    }
    for (int left = argc > 1 ? atoi(argv[1]) : 5000; left > 0; left--) {
        if (fork() == 0) {
            execl(argv[0], argv[0], "child", NULL);
            _exit(1);
        }
        wait(NULL);
    }
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    printf("%.0f\n", in_ms(children.ru_utime) + in_ms(children.ru_stime) + thread_cpu_ms());
    return 0;
}
