// Usage: misuse calls|scribble|close
//
// Uses /dev/opkin as no recorder should, and prints what came of it, a "NAME: OUTCOME" to a line.
#include "client.h"

#include <poll.h>
#include <sched.h>

#define TRY(name, call) printf("%s: %s\n", name, outcome((long)(call)))

enum { ring_bytes = page_size + OPKIN_MIN_RING_SIZE };

static struct opkin_config config = {
    .version = OPKIN_INTERFACE_VERSION,
    .flags = OPKIN_CONFIG_COMMAND_LINES | OPKIN_CONFIG_KERNEL_STACK | OPKIN_CONFIG_USER_STACK,
    .ring_size = OPKIN_MIN_RING_SIZE,
    .stack_size = 256,
    .event_count = 1,
    .events = {{OPKIN_SOURCE_HPET, OPKIN_EVENT_KERNEL | OPKIN_EVENT_USER | OPKIN_EVENT_REDRAW, 1000000}},
};

static void* map(int device, long size, int flags, long offset) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, device, offset);
}

static void make_bad_calls(int device) {
    char* const last_page = (char*)MUST(map(-1, 2 * page_size, MAP_PRIVATE | MAP_ANONYMOUS, 0));
    MUST(mprotect(last_page + page_size, page_size, PROT_NONE));
    char* const too_near_the_end = last_page + page_size - 2;
    struct opkin_totals answer;

    TRY("second open", open_device());
    TRY("read", read(device, &answer, sizeof answer));
    TRY("write", write(device, "x", 1));
    TRY("unknown command", ioctl(device, _IO(OPKIN_IOCTL_TYPE, 99), 0));
    TRY("command of the wrong size", ioctl(device, _IOWR(OPKIN_IOCTL_TYPE, 1, __u32), &config));
    TRY("version", ioctl(device, OPKIN_GET_VERSION, &answer));
    TRY("version to null", ioctl(device, OPKIN_GET_VERSION, NULL));
    TRY("early start", ioctl(device, OPKIN_START, 0));
    TRY("early stop", ioctl(device, OPKIN_STOP, 0));
    TRY("early status", ioctl(device, OPKIN_GET_STATUS, &answer));
    TRY("early totals", ioctl(device, OPKIN_GET_TOTALS, &answer));
    TRY("early follow", ioctl(device, OPKIN_FOLLOW, 1));
    TRY("early run time", ioctl(device, OPKIN_GET_RUN_TIME, &answer));
    TRY("early map", map_ring(device, &config, 0));
    TRY("early poll", poll(&(struct pollfd){device, POLLIN}, 1, 0));
    TRY("configure from null", ioctl(device, OPKIN_CONFIGURE, NULL));
    TRY("configure from the kernel", ioctl(device, OPKIN_CONFIGURE, 0xffffffff81000000));
    TRY("configure cut short", ioctl(device, OPKIN_CONFIGURE, too_near_the_end));
    TRY("configure", ioctl(device, OPKIN_CONFIGURE, &config));
    TRY("configure again", ioctl(device, OPKIN_CONFIGURE, &config));
    TRY("start with an argument", ioctl(device, OPKIN_START, 1));
    TRY("stop before start", ioctl(device, OPKIN_STOP, 0));
    TRY("start", ioctl(device, OPKIN_START, 0));
    TRY("start again", ioctl(device, OPKIN_START, 0));
    TRY("status cut short", ioctl(device, OPKIN_GET_STATUS, too_near_the_end));
    TRY("totals cut short", ioctl(device, OPKIN_GET_TOTALS, too_near_the_end));
    TRY("follow without a family", ioctl(device, OPKIN_FOLLOW, 1));
    TRY("run time to null", ioctl(device, OPKIN_GET_RUN_TIME, NULL));
    TRY("map too little", map(device, ring_bytes - page_size, MAP_SHARED, 0));
    TRY("map too much", map(device, 2 * ring_bytes, MAP_SHARED, 0));
    TRY("map between rings", map(device, ring_bytes, MAP_SHARED, page_size));
    TRY("map privately", map(device, ring_bytes, MAP_PRIVATE, 0));
    TRY("map an absent CPU", map_ring(device, &config, 64));
    TRY("map a CPU that is 0 in 32 bits", map_ring(device, &config, 1L << 32));
    TRY("grow a mapping",
        mremap((void*)MUST(map_ring(device, &config, 0)), ring_bytes, 2 * ring_bytes, MREMAP_MAYMOVE));
}

// Gives the ring of CPU 0, which is the only one that we then run on.
static struct opkin_ring_header* start(int device) {
    MUST(sched_setaffinity(0, sizeof(long), (const cpu_set_t*)(const long[16]){1}));
    MUST(ioctl(device, OPKIN_CONFIGURE, &config));
    MUST(ioctl(device, OPKIN_START, 0));
    return (void*)MUST(map_ring(device, &config, 0));
}

static void cause_records(void) {
    if (MUST(fork()) == 0) {
        for (volatile int spin = 0; spin < 1000000; spin++) {
        }
        _exit(0);
    }
    MUST(wait(NULL));
}

static const char* whether_it_records(struct opkin_ring_header* ring) {
    const __u64 head = ring->tail = head_of(ring);
    cause_records();
    return head_of(ring) > head ? "records" : "silent";
}

static void scribble(int device) {
    struct opkin_ring_header* ring = start(device);
    const long long size = config.ring_size;
    const long long tail_errors[] = {0, 1, -1, 8, -8, size, -size, 8 - size, 1LL << 32, 1LL << 63};
    for (int round = 0; round < 30; round++) {
        cause_records();
        const __u64 head = head_of(ring);
        for (int i = 0; i < ring_bytes / 4; i++) {
            ((volatile int*)ring)[i] = mrand48();
        }
        if (round < 20) {
            ring->tail = head + tail_errors[round % 10];
        }
        poll(&(struct pollfd){device, POLLIN}, 1, 0);
    }
    cause_records();
    struct opkin_status status;
    MUST(ioctl(device, OPKIN_GET_STATUS, &status));
    printf("drops: %s\n", status.dropped_task_records > 0 ? "counted" : "none");
    printf("afterwards: %s\n", whether_it_records(ring));
}

static void close_while_mapped(int device) {
    struct opkin_ring_header* ring = start(device);
    printf("before: %s\n", whether_it_records(ring));
    MUST(close(device));
    printf("after: %s\n", whether_it_records(ring));
    printf("a new recorder's ring: %s\n", whether_it_records(start(MUST(open_device()))));
    printf("the old ring meanwhile: %s\n", whether_it_records(ring));
}

int main(int argc, char** argv) {
    const int device = MUST(open_device());
    if (strcmp(argv[argc - 1], "calls") == 0) {
        make_bad_calls(device);
    } else if (strcmp(argv[argc - 1], "scribble") == 0) {
        scribble(device);
    } else {
        close_while_mapped(device);
    }
    return 0;
}
