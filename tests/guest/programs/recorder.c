// Usage: recorder [SETTING...] -- COMMAND...
//
// Records while a command runs, and prints each record and then a summary as lines of JSON. A setting is
// FIELD=NUMBER for a field of opkin_config, or event=SOURCE,FLAGS,PERIOD,TYPE,RESERVED,CONFIG, or `stall`
// to read nothing until the command has ended. Nothing is checked here: that is the module's job.
#include "client.h"

#include <poll.h>
#include <stdbool.h>
#include <sys/pidfd.h>

static struct opkin_config config = {.version = OPKIN_INTERFACE_VERSION, .ring_size = OPKIN_MIN_RING_SIZE};
static struct opkin_ring_header* rings[8];
static bool stalls;

static void apply(const char* setting) {
    static struct opkin_event* event = config.events;
    if (sscanf(setting, "event=%u,%u,%llu,%u,%u,%llu", &event->source, &event->flags, &event->period,
               &event->perf_type, &event->reserved, &event->perf_config) == 6) {
        event++;
        config.event_count++;
    } else if (strcmp(setting, "stall") == 0) {
        stalls = true;
#define FIELD(name) (sscanf(setting, #name "=%u", (unsigned*)&config.name) == 1)
    } else if (!FIELD(version) && !FIELD(flags) && !FIELD(ring_size) && !FIELD(stack_size) &&
               !FIELD(cgroup_fd) && !FIELD(event_count) && !FIELD(reserved)) {
        errx(1, "unknown setting %s", setting);
    }
}

static void print_words(const char* key, const __u64* words, int count) {
    printf(",\"%s\":[", key);
    for (int i = 0; i < count; i++) {
        printf("%s%llu", i > 0 ? "," : "", words[i]);
    }
    printf("]");
}

static unsigned adler32(const unsigned char* bytes, int size) {
    unsigned long low = 1, high = 0;
    for (int i = 0; i < size; i++) {
        low += bytes[i];
        high += low;
    }
    return (high % 65521) << 16 | low % 65521;
}

static void print_sample(const struct opkin_sample* sample) {
    printf("\"sample\",\"tid\":%u,\"event\":%u,\"weight\":%llu", sample->tid, sample->event, sample->weight);
    if (config.flags & (OPKIN_CONFIG_KERNEL_STACK | OPKIN_CONFIG_USER_STACK)) {
        printf(",\"address\":%llu,\"mode\":%u,\"flags\":%u,\"abi\":%u", sample->address, sample->mode,
               sample->flags, sample->user_abi);
        print_words("kernel_stack", (const __u64*)(sample + 1), sample->kernel_frames);
    }
    if (sample->user_abi != OPKIN_ABI_NONE) {
        const __u64* registers = (const __u64*)(sample + 1) + sample->kernel_frames;
        print_words("registers", registers, OPKIN_USER_REGISTERS);
        printf(",\"stack_size\":%u,\"stack_checksum\":%u", sample->stack_size,
               adler32((const void*)(registers + OPKIN_USER_REGISTERS), sample->stack_size));
    }
}

static void print_create(const char* kind, const struct opkin_create* task) {
    printf("\"%s\",\"creator\":%u,\"pid\":%u,\"tid\":%u,\"clone_flags\":%llu,\"system_call\":%d", kind,
           task->creator_tid, task->pid, task->tid, task->clone_flags, task->system_call);
}

static void print_exec(const struct opkin_exec* exec) {
    printf("\"exec\",\"pid\":%u,\"old_tid\":%u,\"comm\":\"%s\",\"arguments\":\"", exec->pid, exec->old_tid,
           exec->comm);
    for (unsigned i = 0; i < exec->arguments_size; i++) {
        printf("\\u%04x", ((const unsigned char*)(exec + 1))[i]);
    }
    printf("\"");
}

static void print_record(const struct opkin_header* header) {
    const void* record = header;
    const struct opkin_exit* end = record;
    printf("{\"time\":%llu,\"type\":", header->time);
    switch (header->type) {
        case OPKIN_RECORD_CLONE:
            print_create("clone", record);
            break;
        case OPKIN_RECORD_FORK:
            print_create("fork", record);
            break;
        case OPKIN_RECORD_VFORK:
            print_create("vfork", record);
            break;
        case OPKIN_RECORD_EXEC:
            print_exec(record);
            break;
        case OPKIN_RECORD_EXIT:
            printf("\"exit\",\"tid\":%u,\"wait_status\":%u", end->tid, end->wait_status);
            break;
        case OPKIN_RECORD_SAMPLE:
            print_sample(record);
            break;
        default:
            errx(1, "a record has the type %u", header->type);
    }
    puts("}");
}

static void copy_from_ring(void* to, const struct opkin_ring_header* ring, size_t size) {
    const char* data = (const char*)ring + page_size;
    const size_t start = ring->tail % config.ring_size;
    const size_t before_end = size < config.ring_size - start ? size : config.ring_size - start;
    memcpy(mempcpy(to, data + start, before_end), data, size - before_end);
}

static void drain(struct opkin_ring_header* ring, int cpu) {
    static struct opkin_header record[8192];
    for (const __u64 head = head_of(ring); ring->tail != head;) {
        copy_from_ring(record, ring, sizeof *record);
        const size_t size = record->size;
        if (size < sizeof *record || size > sizeof record || size % 8 != 0 || size > head - ring->tail ||
            record->cpu != cpu) {
            errx(1, "the ring of CPU %d is damaged at %llu", cpu, ring->tail);
        }
        copy_from_ring(record, ring, size);
        print_record(record);
        __atomic_store_n(&ring->tail, ring->tail + size, __ATOMIC_RELEASE);
    }
}

static void drain_all(void) {
    for (int cpu = 0; rings[cpu] != NULL; cpu++) {
        drain(rings[cpu], cpu);
    }
}

// Its output goes to our standard error. There is no timeout, so only the module can make us read.
static pid_t run(int device, char** command) {
    const pid_t child = MUST(fork());
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        MUST(execvp(command[0], command));
    }
    struct pollfd files[] = {{MUST(pidfd_open(child, 0)), POLLIN}, {device, POLLIN}};
    while (MUST(poll(files, stalls ? 1 : 2, -1)) && files[0].revents == 0) {
        drain_all();
    }
    int status = 0;
    if (MUST(waitpid(child, &status, 0)) && status != 0) {
        errx(1, "the command ended with the wait status %d", status);
    }
    return child;
}

int main(int argc, char** argv) {
    while (--argc > 0 && strcmp(*++argv, "--") != 0) {
        apply(*argv);
    }
    const int device = open_device();
    if (device == -1 || ioctl(device, OPKIN_CONFIGURE, &config) == -1) {
        printf("{\"error\":\"%s\",\"reason\":\"%s\"}\n", outcome(-1), config.reason);
        return 0;
    }
    struct opkin_status status;
    MUST(ioctl(device, OPKIN_GET_STATUS, &status));
    for (unsigned cpu = 0; cpu < status.ring_count; cpu++) {
        rings[cpu] = (void*)MUST(map_ring(device, &config, cpu));
    }
    MUST(ioctl(device, OPKIN_START, 0));
    const pid_t child = run(device, argv + 1);
    MUST(ioctl(device, OPKIN_STOP, 0));
    drain_all();

    struct opkin_totals totals;
    MUST(ioctl(device, OPKIN_GET_STATUS, &status));
    MUST(ioctl(device, OPKIN_GET_TOTALS, &totals));
    printf("{\"error\":null,\"pid\":%d,\"first_event_count\":%llu,", child, totals.events[0].count);
    printf("\"dropped_samples\":%llu,\"dropped_task_records\":%llu}\n", status.dropped_samples,
           status.dropped_task_records);
    return 0;
}
