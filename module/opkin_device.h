/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The interface of /dev/opkin.
 *
 * Open it, configure it once, map each CPU's ring, and start it. Task records flow from the moment
 * it is configured; samples only between start and stop. Closing the device undoes everything.
 *
 * A later module keeps serving every earlier version. Reserved fields must be 0.
 * Version 2 has OPKIN_CONFIG_FAMILY, OPKIN_CONFIG_MORE_STACK and OPKIN_WATCH_PYTHON, and samples the
 * interrupts and softirqs of idle CPUs, with pid 0. It also has OPKIN_MODE_GUEST.
 */
#ifndef OPKIN_DEVICE_H
#define OPKIN_DEVICE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include "opkin_python.h"

#define OPKIN_INTERFACE_VERSION 2

#define OPKIN_MAX_EVENTS 8
#define OPKIN_MIN_RING_SIZE (64U << 10)
#define OPKIN_MIN_MORE_STACK_RING_SIZE (512U << 10)
#define OPKIN_MAX_RING_SIZE (16U << 20)
#define OPKIN_MAX_STACK_SIZE 65528
#define OPKIN_MIN_CLOCK_PERIOD 10000 /* In nanoseconds. Also the minimum with OPKIN_EVENT_REDRAW. */
#define OPKIN_MAX_HPET_PERIOD 1000000000
#define OPKIN_MAX_PERIOD (1ULL << 48)
#define OPKIN_MAX_FREQUENCY 100000

/* A perf counter. Only hardware counters overflow into an NMI: see OPKIN_GET_PMU_IS_NMI. */
#define OPKIN_SOURCE_COUNTER 1
/* An HPET comparator, delivered as an NMI. For one event at most, whose period is in nanoseconds. */
#define OPKIN_SOURCE_HPET 2

#define OPKIN_EVENT_KERNEL (1U << 0) /* The modes to sample; at least one. */
#define OPKIN_EVENT_USER (1U << 1)
#define OPKIN_EVENT_REDRAW (1U << 2)	/* Vary the period at random. */
#define OPKIN_EVENT_FREQUENCY (1U << 3) /* `period` is samples a second. Only for a counter. */
#define OPKIN_EVENT_HOST_ONLY (1U << 4) /* Perf's exclude_guest. */
#define OPKIN_EVENT_PRECISE (3U << 5)	/* Perf's precise_ip, in two bits. */

struct opkin_event {
	__u32 source;
	__u32 flags;
	__u64 period;
	__u32 perf_type; /* Hardware, cache, raw or software. 0 for the HPET, as is perf_config. */
	__u32 reserved;
	__u64 perf_config;
};

/* Sample only within `cgroup_fd`, and take command lines only there. All tasks are still reported. */
#define OPKIN_CONFIG_CGROUP (1U << 0)
#define OPKIN_CONFIG_COMMAND_LINES (1U << 1)
#define OPKIN_CONFIG_KERNEL_STACK (1U << 2)
#define OPKIN_CONFIG_USER_STACK (1U << 3) /* The user registers, and up to `stack_size` bytes. */
/*
 * Sample and report only the processes given to OPKIN_FOLLOW, and all that they start from then on.
 * Of other tasks, only the creation of a process that reuses one of their pids is reported.
 */
#define OPKIN_CONFIG_FAMILY (1U << 4)
/* With the user stack: its frame pointer chain, Python's frames, and other pages. */
#define OPKIN_CONFIG_MORE_STACK (1U << 5)

struct opkin_config {
	__u32 version; /* The interface version that the caller was written for. */
	__u32 flags;
	__u32 ring_size;  /* Bytes of records for each CPU: a power of two. */
	__u32 stack_size; /* A multiple of 8, and at most a quarter of the ring. */
	__s32 cgroup_fd;  /* A directory in the cgroup v2 tree. */
	__u32 event_count;
	struct opkin_event events[OPKIN_MAX_EVENTS];

	/* Set by the module when it refuses. */
	__u32 failed_source; /* The OPKIN_SOURCE_ that did not work, or 0 for any other cause. */
	__u32 reserved;
	char reason[128];
};

/*
 * The first page of a ring; its records follow. Ring N lies at N * (page size + ring_size) in the
 * device, and exists once CPU N has been online. Both positions count bytes and never wrap.
 * The reader is woken each time a quarter of a ring has been written.
 */
struct opkin_ring_header {
	__u64 head; /* Written by the module: records before it are complete. */
	__u64 reserved[7];
	__u64 tail; /* Written by the reader: records before it may be overwritten. */
};

/* Sums over all CPUs since the device was configured. */
struct opkin_status {
	__u64 dropped_samples; /* Samples may fill only three quarters of a ring. */
	__u64 dropped_task_records;
	__u64 missed_samples; /* Never taken: a counter was throttled, or HPET NMIs coalesced. */
	__u32 cpu_limit;      /* One more than the highest possible CPU. */
	__u32 ring_count;
};

struct opkin_totals {
	struct {
		__u64 count; /* Summed over all CPUs and tasks. */
		__u64 running_ns;
	} events[OPKIN_MAX_EVENTS];
};

/* The totals, with what is needed to tell how much of each event the samples cover. */
struct opkin_coverage {
	struct opkin_event_coverage {
		__u64 count;
		__u64 running_ns;
		__u64 enabled_ns;   /* More than `running_ns` if events took turns on the counters. */
		__u64 throttled_ns; /* In tasks that are profiled. */
		__u64 overflowed;   /* The weight of all overflows, in any task. */
		__u64 profiled;	    /* The part of that in tasks that are profiled. */
		__u64 missed;	    /* What those would have had in the turns that it missed, CPU by CPU. */
	} events[OPKIN_MAX_EVENTS];
};

/* It replaces any other of that key. With `python` all zero, it only removes that one. */
struct opkin_watched_python {
	__u64 key; /* OPKIN_PROGRAM_KEY */
	struct opkin_python python;
};

#define OPKIN_IOCTL_TYPE 0xBC
#define OPKIN_GET_VERSION _IOR(OPKIN_IOCTL_TYPE, 0, __u32) /* The newest version supported. */
#define OPKIN_CONFIGURE _IOWR(OPKIN_IOCTL_TYPE, 1, struct opkin_config)
#define OPKIN_START _IO(OPKIN_IOCTL_TYPE, 2)
#define OPKIN_STOP _IO(OPKIN_IOCTL_TYPE, 3)
#define OPKIN_GET_STATUS _IOR(OPKIN_IOCTL_TYPE, 4, struct opkin_status)
#define OPKIN_GET_TOTALS _IOR(OPKIN_IOCTL_TYPE, 5, struct opkin_totals)
#define OPKIN_FOLLOW _IO(OPKIN_IOCTL_TYPE, 6)		    /* The argument is a pid. */
#define OPKIN_GET_RUN_TIME _IOR(OPKIN_IOCTL_TYPE, 7, __u64) /* The family's CPU time, in nanoseconds. */
/* 1 while the HPET gives no samples, because it is unsafe or another driver has it. Otherwise 0. */
#define OPKIN_GET_HPET_BLOCKED _IOR(OPKIN_IOCTL_TYPE, 8, __u32)
#define OPKIN_WATCH_PYTHON _IOW(OPKIN_IOCTL_TYPE, 9, struct opkin_watched_python)
#define OPKIN_FORGET_PYTHON_CODE _IO(OPKIN_IOCTL_TYPE, 10) /* Each code object will be described again. */
#define OPKIN_GET_COVERAGE _IOR(OPKIN_IOCTL_TYPE, 11, struct opkin_coverage)
/* 1 if a hardware counter's overflow is an NMI. On arm64 that takes the kernel's pseudo-NMIs. */
#define OPKIN_GET_PMU_IS_NMI _IOR(OPKIN_IOCTL_TYPE, 12, __u32)

#endif
