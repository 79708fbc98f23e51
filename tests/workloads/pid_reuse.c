// Right answer: four tasks in turn have the id 500 and the same name, and take 1 unit each: two processes,
// in first_process and second_process, and then two threads, in first_thread and second_thread.
//
// It must run in a pid namespace of its own: unshare --pid --fork --mount-proc
#define _GNU_SOURCE
#include "burn.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { reused_id = 500 };

typedef void Work(void);

static double unit;

static KEEP void first_process(void) {
    BURN(unit);
}

static KEEP void second_process(void) {
    BURN(unit);
}

static KEEP void first_thread(void) {
    BURN(unit);
}

static KEEP void second_thread(void) {
    BURN(unit);
}

static bool is_in_the_machines_namespace(void) {
    const ino_t initial_namespace = 0xeffffffc;  // The kernel's PROC_PID_INIT_INO.
    struct stat own;
    return stat("/proc/self/ns/pid", &own) != 0 || own.st_ino == initial_namespace;
}

static void ask_for_the_id(void) {
    FILE* last_id = fopen("/proc/sys/kernel/ns_last_pid", "w");
    if (last_id == NULL || fprintf(last_id, "%d", reused_id - 1) < 0 || fclose(last_id) != 0) {
        perror("ns_last_pid");
        exit(1);
    }
}

// An id is not free until a moment after its task has ended. Returns null if the caller got another.
static void* work_if_given_the_id(void* work) {
    if (gettid() != reused_id) {
        return NULL;
    }
    ((Work*)work)();
    return work;
}

static void in_a_process(Work* work) {
    for (pid_t child = 0; child != reused_id; wait(NULL)) {
        ask_for_the_id();
        child = fork();
        if (child == 0) {
            work_if_given_the_id(work);
            _exit(0);
        }
    }
}

static void in_a_thread(Work* work) {
    for (void* done = NULL; done == NULL;) {
        ask_for_the_id();
        pthread_t thread;
        pthread_create(&thread, NULL, work_if_given_the_id, work);
        pthread_join(thread, &done);
    }
}

int main(int argc, char** argv) {
    if (is_in_the_machines_namespace()) {
        fputs("pid_reuse: run this under unshare --pid --fork --mount-proc\n", stderr);
        return 1;
    }
    unit = unit_ms(argc, argv);
    in_a_process(first_process);
    in_a_process(second_process);
    in_a_thread(first_thread);
    in_a_thread(second_thread);
    return 0;
}
