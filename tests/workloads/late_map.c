// Right answer: generated code named "late" takes 4 units. Its perf map is written last of all, by a thread
// that has outlived the main one, when /proc/PID/root leads nowhere, as it does during any exit.
#include "burn.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};  // dec %rdi; jnz; ret
static void* code;
static double unit;

static void run_code(void) {
    for (const double end = thread_cpu_ms() + 2 * unit; thread_cpu_ms() < end;) {
        ((void (*)(long))code)(spins_between_clock_reads);
    }
}

static void* finish(void* unused) {
    run_code();
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    fprintf(map, "%lx %zx late\n", (unsigned long)code, sizeof count_down);
    fclose(map);
    printf("%d\n", getpid());
    return unused;
}

int main(int argc, char** argv) {
    unit = unit_ms(argc, argv);
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, count_down, sizeof count_down);
    run_code();
    pthread_t thread;
    pthread_create(&thread, NULL, finish, NULL);
    pthread_exit(NULL);
}
