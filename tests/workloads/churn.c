// Things that come and go. It reads orders, and prints "done" after each:
//   tasks N        N tasks that do nothing, one in ten a process and the rest threads
//   images N PATH  N libraries, each a copy of libbusy with a content and an address of its own
//   runtimes N     N processes that run generated code called "generated", and write a perf map
//   cgroups N DIR  N processes, each in a new cgroup below DIR, which is then removed
//   crowd N PATH   N libraries and N waiting runtimes as above, all of which stay until the end
// Right answer: each library, runtime and cgroup has half a millisecond or more.
#define SPINS 20000
#include "generated.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int serial;

static void require(int holds, const char* what) {
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static void* do_nothing(void* unused) {
    return unused;
}

static void pass_task(int number) {
    pthread_t thread;
    if (number % 10 != 0) {
        require((errno = pthread_create(&thread, NULL, do_nothing, NULL)) == 0, "thread");
        pthread_join(thread, NULL);
    } else if (vfork() == 0) {
        _exit(0);
    } else {
        wait(NULL);
    }
}

static void* run_library(const char* original) {
    static char bytes[1 << 17];
    static ssize_t size;
    if (size == 0) {
        require((size = read(open(original, O_RDONLY), bytes, sizeof bytes)) > 0, original);
    }
    char path[64];
    snprintf(path, sizeof path, "./copy-%d.so", ++serial);
    const int file = open(path, O_WRONLY | O_CREAT, 0644);
    require(write(file, bytes, size) == size && dprintf(file, "%d", serial) > 0 && close(file) == 0, path);
    void* library = dlopen(path, RTLD_NOW);
    require(library != NULL, path);
    ((void (*)(double))dlsym(library, "in_library"))(0.5);
    return library;
}

static void pass_library(const char* original) {
    void* library = run_library(original);
    void* page = (void*)((size_t)dlsym(library, "in_library") & ~(size_t)4095);
    dlclose(library);
    mmap(page, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);  // The next cannot land here.
}

static void run_runtime(void) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    void* code = generate_loop(NULL, 4096);
    dprintf(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644), "%zx 6 generated\n", (size_t)code);
    run_loop(code, 0.5);
}

static void pass_runtime(void) {
    if (fork() == 0) {
        run_runtime();
        usleep(2000);  // For the recorder to find its /tmp.
        _exit(0);
    }
    wait(NULL);
}

static void add_runtime(void) {
    int ready[2];
    require(pipe(ready) == 0, "pipe");
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        run_runtime();
        close(ready[1]);
        pause();
    }
    char byte;
    close(ready[1]);
    require(read(ready[0], &byte, 1) == 0 && close(ready[0]) == 0, "pipe");
}

static void pass_cgroup(const char* parent) {
    char folder[4200], members[4300];
    snprintf(folder, sizeof folder, "%s/job-%d", parent, ++serial);
    snprintf(members, sizeof members, "%s/cgroup.procs", folder);
    require(mkdir(folder, 0755) == 0, folder);
    if (fork() == 0) {
        dprintf(open(members, O_WRONLY), "0");
        BURN(0.5);
        _exit(0);
    }
    wait(NULL);
    require(rmdir(folder) == 0, folder);
}

int main(void) {
    char line[4200], order[16], path[4096];
    for (int count;
         fgets(line, sizeof line, stdin) && sscanf(line, "%15s %d %4095s", order, &count, path) >= 2;) {
        for (int number = 0; number < count; number++) {
            if (strcmp(order, "tasks") == 0) {
                pass_task(number);
            } else if (strcmp(order, "images") == 0) {
                pass_library(path);
            } else if (strcmp(order, "runtimes") == 0) {
                pass_runtime();
            } else if (strcmp(order, "cgroups") == 0) {
                pass_cgroup(path);
            } else {
                run_library(path);
                add_runtime();
            }
        }
        dprintf(STDOUT_FILENO, "done\n");
    }
    return 0;
}
