// Preloaded, stands in for a slow disk: opening a path with $SLOW_FILES in it waits until standard input
// ends.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_slowly(int folder, const char* path, int flags, va_list rest) {
    const int mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
    char byte;
    while (strstr(path, getenv("SLOW_FILES")) != NULL && read(STDIN_FILENO, &byte, 1) > 0) {
    }
    return syscall(SYS_openat, folder, path, flags, mode);
}

int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const int fd = open_slowly(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return fd;
}

int openat(int folder, const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const int fd = open_slowly(folder, path, flags, rest);
    va_end(rest);
    return fd;
}
