// Usage: jit_threads IDLE-THREADS MS
// Spends MS in generated code that has a pointer to the heap on top of its stack, as a JVM's threads do.
// Right answer: with stacks, the recorder does the same work however many idle threads there are.
#include "burn.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void* idle(void* unused) {
    for (;;) {
        pause();
    }
}

int main(int argc, char** argv) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    for (int left = atoi(argv[1]); left > 0; --left) {
        pthread_t thread;
        if (pthread_create(&thread, &small, idle, NULL) != 0) {
            return 1;
        }
    }
    // push %rbp; mov %rsp,%rbp; push %rsi; 1: dec %rdi; jnz 1b; leave; ret
    const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x56, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc9, 0xc3};
    void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*count_down)(long, void*) = memcpy(page, code, sizeof code);
    void* on_heap = malloc(8);
    for (int round = 0; round < 2; ++round) {
        for (const double end = thread_cpu_ms() + atof(argv[2]); thread_cpu_ms() < end;) {
            count_down(2000000, on_heap);
        }
        wait_if_asked();
    }
    return 0;
}
