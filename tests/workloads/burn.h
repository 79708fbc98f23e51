// How the workloads spend an exact amount of CPU time.
//
// They watch their thread's CPU clock, not the wall clock, so their answers hold on a busy machine.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Keeps a function whole and under its own name, whatever the optimizer would like.
#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

// After a function's last call, keeps its frame on the stack during that call.
#define NO_TAIL_CALL() __asm__ volatile("")

// Enough that reading the clock, which is a system call, takes a negligible share.
#ifndef SPINS
#define SPINS 400000
#endif
enum { spins_between_clock_reads = SPINS };

static inline double thread_cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static inline long wall_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

// Spends `ms` in the function that it is written in, and on that one line.
#define BURN(ms)                                                                          \
    for (const double end = thread_cpu_ms() + (ms); thread_cpu_ms() < end;) {             \
        for (volatile long spin = 0; spin < spins_between_clock_reads; spin = spin + 1) { \
        }                                                                                 \
    }

// The unit of time in a workload's answer: its first argument, or 100 ms.
static inline double unit_ms(int argc, char** argv) {
    return argc > 1 ? atof(argv[1]) : 100;
}

// With WORKLOAD_WAITS set, prints a line and waits for one, so that a test can act at a known point.
static inline void wait_if_asked(void) {
    if (getenv("WORKLOAD_WAITS") != NULL) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
}
