// Preloaded, it stands in for the PMUs of a hybrid CPU with one core of each kind: CORE_CPU has the PMU of
// type 4 and ATOM_CPU that of type 10. Cycles are nanoseconds, and every other hardware event is page faults.
// The second kind lacks cache events, and neither has bus cycles.
//
// As in the kernel, an event that names no PMU goes to the first, one for a CPU of another kind is refused,
// and a task's event runs only while the task is on its kind.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum { atom_type = 10 };

long syscall(long number, ...) {
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) {
        arguments[i] = va_arg(list, long);
    }
    va_end(list);

    struct perf_event_attr event;
    if (number == SYS_perf_event_open &&
        ((struct perf_event_attr*)arguments[0])->type != PERF_TYPE_SOFTWARE) {
        event = *(struct perf_event_attr*)arguments[0];
        const int is_generic = event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE;
        const int is_atom = (is_generic ? event.config >> 32 : event.type) == atom_type;
        const int cpu = atoi(getenv(is_atom ? "ATOM_CPU" : "CORE_CPU"));
        const long hardware_event = event.type == PERF_TYPE_HARDWARE ? (long)(event.config & 0xff) : -1;
        if (((int)arguments[2] != -1 && (int)arguments[2] != cpu) ||
            (is_atom && event.type == PERF_TYPE_HW_CACHE) || hardware_event == PERF_COUNT_HW_BUS_CYCLES) {
            errno = ENOENT;
            return -1;
        }
        event.type = PERF_TYPE_SOFTWARE;
        event.config =
            hardware_event == PERF_COUNT_HW_CPU_CYCLES ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_PAGE_FAULTS;
        arguments[0] = (long)&event;
        arguments[2] = cpu;
    }
    long (*const real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}
