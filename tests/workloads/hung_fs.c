// Usage: hung_fs FILE FLAG MOUNT-POINT [flush]
// A FUSE file system that serves FILE as /prog, and answers nothing while FLAG exists. For a guest.
// With "flush", even close() waits for an answer.
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <string.h>
#include <unistd.h>

static int file;
static const char* flag;

static void hang_if_asked(void) {
    while (access(flag, F_OK) == 0) {
        usleep(50000);
    }
}

static int get_attributes(const char* path, struct stat* status, struct fuse_file_info* info) {
    hang_if_asked();
    if (strcmp(path, "/") == 0) {
        status->st_mode = S_IFDIR | 0755;
        return 0;
    }
    return strcmp(path, "/prog") == 0 ? fstat(file, status) : -ENOENT;
}

static int open_file(const char* path, struct fuse_file_info* info) {
    hang_if_asked();
    info->keep_cache = 1;  // So that a program which is running from it does not stall itself.
    return 0;
}

static int read_file(const char* path, char* buffer, size_t size, off_t offset, struct fuse_file_info* info) {
    hang_if_asked();
    return (int)pread(file, buffer, size, offset);
}

static int flush_file(const char* path, struct fuse_file_info* info) {
    hang_if_asked();
    return 0;
}

int main(int argc, char** argv) {
    file = open(argv[1], O_RDONLY);
    flag = argv[2];
    const struct fuse_operations operations = {.getattr = get_attributes,
                                               .open = open_file,
                                               .read = read_file,
                                               .flush = argc > 4 ? flush_file : NULL};
    char* arguments[] = {argv[0], "-f", argv[3]};
    return fuse_main(3, arguments, &operations, NULL);
}
