// Right answer: the kernel adds a thread named iou-wrk-PID to this process, which takes 2 units to read
// random bytes and never runs in user space. The exit status is 77 if io_uring is not allowed.
#include "burn.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static double process_cpu_ms(void) {
    return clock() * 1e3 / CLOCKS_PER_SEC;
}

static void* map_part(int ring, off_t part, size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
}

int main(int argc, char** argv) {
    static char buffer[4 << 20];
    struct io_uring_params layout = {0};
    const int ring = syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0) {
        return 77;
    }
    // With room for one request, the submission queue always holds index 0, as it does from the start.
    char* submissions = map_part(ring, IORING_OFF_SQ_RING, layout.sq_off.array + sizeof(uint32_t));
    char* completions = map_part(ring, IORING_OFF_CQ_RING, layout.cq_off.cqes);
    struct io_uring_sqe* request = map_part(ring, IORING_OFF_SQES, sizeof *request);
    *request = (struct io_uring_sqe){.opcode = IORING_OP_READ,
                                     .flags = IOSQE_ASYNC,
                                     .fd = open("/dev/urandom", O_RDONLY),
                                     .addr = (uintptr_t)buffer,
                                     .len = sizeof buffer};

    for (const double end = process_cpu_ms() + 2 * unit_ms(argc, argv); process_cpu_ms() < end;) {
        ++*(volatile uint32_t*)(submissions + layout.sq_off.tail);
        if (syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) != 1) {
            return 1;
        }
        ++*(volatile uint32_t*)(completions + layout.cq_off.head);
    }
    return 0;
}
