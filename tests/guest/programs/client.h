// What the test clients of /dev/opkin share. They use nothing of the daemon's.
#pragma once

#define _GNU_SOURCE

#include "module/opkin_device.h"
#include "module/opkin_records.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { page_size = 4096 };

// Ends the program if the call fails.
#define MUST(call) must((long)(call), #call)

static inline long must(long result, const char* call) {
    if (result == -1) {
        err(1, "%s", call);
    }
    return result;
}

// "ok", or the name of the error.
static inline const char* outcome(long result) {
    return result == -1 ? strerrorname_np(errno) : "ok";
}

static inline int open_device(void) {
    return open("/dev/opkin", O_RDWR | O_CLOEXEC);
}

static inline struct opkin_ring_header* map_ring(int device, const struct opkin_config* config, long cpu) {
    const long size = page_size + config->ring_size;
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, device, cpu * size);
}

static inline __u64 head_of(const struct opkin_ring_header* ring) {
    return __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
}
