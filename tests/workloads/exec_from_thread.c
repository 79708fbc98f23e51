// Right answer: a second thread, which prints its tid, replaces the process with the command given.
#define _GNU_SOURCE

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void* replace_process(void* command) {
    printf("%d\n", gettid());
    fflush(stdout);
    execv(*(char**)command, command);
    return NULL;
}

int main(int argc, char** argv) {
    pthread_t thread;
    if (argc > 1 && pthread_create(&thread, NULL, replace_process, argv + 1) == 0) {
        pthread_join(thread, NULL);
    }
    return 1;
}
