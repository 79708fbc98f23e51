// Usage: toy_jit UNIT map|dump|buffered-dump|rewritten-map|forked-map|vforked-map
// Right answer: generated code called "first" takes 3 units, and then "second", at the same address, 1.
// With forked-map a child does that, and "first", which it inherits, has no name.
// With vforked-map a child runs the code for a moment before its parent does.
#include "generated.h"

#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static FILE* open_dump(void) {
    char name[64];
    snprintf(name, sizeof name, "jit-%d.dump", getpid());
    FILE* file = fopen(name, "w+");
    const struct {
        uint32_t magic, version, size, machine, padding, pid;
        uint64_t time, flags;
    } header = {0x4a695444, 1, sizeof header, 62, 0, getpid(), now(), 0};
    fwrite(&header, sizeof header, 1, file);
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
    return file;
}

static FILE* open_map(void) {
    char name[64];
    snprintf(name, sizeof name, "/tmp/perf-%d.map", getpid());
    return fopen(name, "w");
}

static void write_load_record(FILE* file, void* code, const char* name) {
    const struct {
        uint32_t type, size;
        uint64_t time;
        uint32_t pid, tid;
        uint64_t address, code_address, code_size, serial;
    } record = {0,
                sizeof record + strlen(name) + 1 + sizeof loop_code,
                now(),
                getpid(),
                getpid(),
                (uintptr_t)code,
                (uintptr_t)code,
                sizeof loop_code,
                now()};
    fwrite(&record, sizeof record, 1, file);
    fwrite(name, strlen(name) + 1, 1, file);
    fwrite(code, sizeof loop_code, 1, file);
}

int main(int argc, char** argv) {
    const char* mode = argc > 2 ? argv[2] : "none";
    const int has_map = strstr(mode, "map") != NULL;
    const int is_forked = strcmp(mode, "forked-map") == 0;
    void* code = generate_loop(NULL, 4096);
    if (is_forked && fork() != 0) {
        return wait(NULL) < 0;
    }
    if (strcmp(mode, "vforked-map") == 0 && vfork() == 0) {
        run_loop(code, 5);
        _exit(0);
    }
    FILE* file = has_map ? open_map() : strstr(mode, "dump") != NULL ? open_dump() : fopen("/dev/null", "w");
    printf("%d %lx\n", getpid(), (uintptr_t)code);
    fflush(stdout);
    wait_if_asked();
    for (int turn = 0; turn < 2; turn++) {
        const char* name = turn == 0 ? "first" : "second";
        if (strcmp(mode, "rewritten-map") == 0) {
            rewind(file);
            fprintf(file, "%lx %zx %-6s\n%070000d 1 padding\n", (uintptr_t)code, sizeof loop_code, name, 1);
        } else if (has_map && !(is_forked && turn == 0)) {
            fprintf(file, "%lx %zx %s\n", (uintptr_t)code, sizeof loop_code, name);
        } else if (!has_map) {
            write_load_record(file, code, name);
        }
        if (strcmp(mode, "buffered-dump") != 0) {
            fflush(file);
        }
        run_loop(code, (turn == 0 ? 3 : 1) * unit_ms(argc, argv));
    }
    return 0;
}
