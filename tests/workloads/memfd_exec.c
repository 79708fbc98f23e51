// Right answer: that of the program given as its arguments, which it runs from a memfd.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char** argv) {
    const int copy = memfd_create("program", MFD_CLOEXEC);
    const int original = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    while (sendfile(copy, original, NULL, 1 << 20) > 0) {
    }
    fexecve(copy, argv + 1, environ);
    perror("fexecve");
    return 1;
}
