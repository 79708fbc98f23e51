// Preloaded, kills its process just after its $KILL_AFTER'th call that changes a file or sends a message.
// A kill at any other moment leaves what one of these would. If $COUNT_ONCE_EXISTS is set, calls count only
// once there is such a file. Its last words are "killed after CALL at TIME, delayed by WAIT":
// nanoseconds of CLOCK_MONOTONIC, and those that its main thread has spent waiting for a CPU.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static pid_t victim;
static const char* trigger;
static atomic_long calls_left;

__attribute__((constructor)) static void read_settings(void) {
    victim = getpid();
    trigger = getenv("COUNT_ONCE_EXISTS");
    calls_left = atol(getenv("KILL_AFTER"));
    unsetenv("LD_PRELOAD");  // Its children are spared.
}

static long long run_queue_delay(void) {
    long long delay = 0;
    FILE* file = fopen("/proc/self/schedstat", "r");
    return file != NULL && fscanf(file, "%*d %lld", &delay) == 1 ? delay : 0;
}

static long counted(const char* call, long result) {
    const int reason = errno;
    if (result >= 0 && getpid() == victim && (trigger == NULL || access(trigger, F_OK) == 0) &&
        --calls_left == 0) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        dprintf(STDERR_FILENO, "killed after %s at %lld, delayed by %lld\n", call,
                now.tv_sec * 1000000000LL + now.tv_nsec, run_queue_delay());
        raise(SIGKILL);
    }
    errno = reason;
    return result;
}

#define COUNTED(call, ...) counted(#call, syscall(SYS_##call, __VA_ARGS__))

int openat(int folder, const char* path, int flags, ...) {
    if ((flags & O_CREAT) == 0 && (flags & O_TMPFILE) != O_TMPFILE) {
        return syscall(SYS_openat, folder, path, flags);
    }
    va_list rest;
    va_start(rest, flags);
    const int mode = va_arg(rest, int);
    va_end(rest);
    return COUNTED(openat, folder, path, flags, mode);
}

ssize_t write(int fd, const void* data, size_t size) {
    struct stat status;
    const int is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    return is_file ? COUNTED(write, fd, data, size) : syscall(SYS_write, fd, data, size);
}

ssize_t pwrite(int fd, const void* data, size_t size, off_t offset) {
    return COUNTED(pwrite64, fd, data, size, offset);
}

int ftruncate(int fd, off_t length) {
    return COUNTED(ftruncate, fd, length);
}

int mkdir(const char* path, mode_t mode) {
    return COUNTED(mkdirat, AT_FDCWD, path, mode);
}

int mkdirat(int folder, const char* path, mode_t mode) {
    return COUNTED(mkdirat, folder, path, mode);
}

int renameat2(int old_folder, const char* old_path, int new_folder, const char* new_path, unsigned flags) {
    return COUNTED(renameat2, old_folder, old_path, new_folder, new_path, flags);
}

int renameat(int old_folder, const char* old_path, int new_folder, const char* new_path) {
    return renameat2(old_folder, old_path, new_folder, new_path, 0);
}

int unlinkat(int folder, const char* path, int flags) {
    return COUNTED(unlinkat, folder, path, flags);
}

ssize_t send(int fd, const void* data, size_t size, int flags) {
    return COUNTED(sendto, fd, data, size, flags, NULL, 0);
}
