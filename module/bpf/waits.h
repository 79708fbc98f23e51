/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the daemon and the BPF programs for --wall share. Times are CLOCK_MONOTONIC. */
#ifndef OPKIN_WAITS_H
#define OPKIN_WAITS_H

#include "module/opkin_records.h"

enum opkin_task_state { OPKIN_RUNNING, OPKIN_RUNNABLE, OPKIN_BLOCKED, OPKIN_STATES };

/* The one value of the map `state`, which the daemon maps. */
struct opkin_wait_state {
	__u64 started_at;  /* 0 while sampling is off. */
	__u64 period;	   /* The least time that a sampled wait stands for. */
	__u64 copy_cost;   /* A second, divided by the number of stacks that may be copied in one. */
	__u64 spent_until; /* Each copy adds its cost. The period grows while this is in the future. */
	__u64 cgroup;	   /* The only one to follow, with those below it; or 0. */
	__u64 sweep_until;
	__u64 sweep_bytes_left;
	__u64 dropped_time;    /* Of the waits that found the ring full. */
	__u64 dropped_records; /* Of other kinds. */
	__u32 pid_namespace;
	__u32 stack_window;
	__u32 ring_size;
	__u32 has_family; /* Only the processes in the map `roots` are followed, with their descendants. */
	__u32 copy_generation; /* A sweep copies a sleeper's stack once for each value of this. */
	__u32 sweep_is_partial;
};

#define OPKIN_BUSY_LOG_SIZE 32768

struct opkin_cpu_log {
	__u64 run_time; /* What the scheduler has charged to followed tasks that have since left the CPU. */
	__u64 switched_at; /* To a followed task that has yet to resume; otherwise 0. */
	__u64 count;
	/* When it began and ceased to run them. Bit 0 is set if it began. */
	__u64 times[OPKIN_BUSY_LOG_SIZE];
};

enum opkin_wait_record_type {
	OPKIN_RECORD_TIMES = 16,  /* struct opkin_times */
	OPKIN_RECORD_WAIT = 17,	  /* struct opkin_wait, from the task that waited */
	OPKIN_RECORD_WAKEUP = 18, /* struct opkin_wait, from the task that was running when it was woken */
};

/* A task's time since `origin`, from each sweep and from its last context switch. */
struct opkin_times {
	struct opkin_header header;
	__u32 pid;
	__u32 tid;
	__u64 origin;
	__u64 times[OPKIN_STATES];
	__u64 kernel_running; /* The scheduler's own figures for the same time. */
	__u64 kernel_runnable;
	__u64 is_last;
};

#define OPKIN_WAIT_OPEN 1U	 /* From a sweep: it has not ended. */
#define OPKIN_WAIT_HAS_STACKS 2U /* The record is an opkin_wait_with_stacks. */
#define OPKIN_WAIT_FOR_IO 4U
#define OPKIN_WAIT_STOPPED 8U	/* By a signal, a debugger or the freezer. */
#define OPKIN_WAIT_FOLLOWED 16U /* Otherwise only a waker's name and kernel stack are given. */
#define OPKIN_WAIT_EXITING 32U
#define OPKIN_WAIT_KERNEL_THREAD 64U

/* The task was blocked from `began` to `woken`, and runnable from then until the record's time. */
struct opkin_wait {
	struct opkin_header header;
	__u32 pid;
	__u32 tid;
	__u64 cgroup;
	__u64 began;
	__u64 woken;
	/* By state: 0 if it was not sampled; its length; or more, if it stands for other short waits. */
	__u64 weights[OPKIN_STATES];
	__u32 sleeper_tid; /* In a wakeup. */
	__u32 flags;
	__s32 system_call;
	__u16 file_mode; /* Of the system call's first argument, if that is an fd. */
	__u8 user_abi;
	__u8 first_argument_is_0;
	char comm[OPKIN_COMM_SIZE];
};

#define OPKIN_MAX_WAIT_STACK 65536

/* The bytes of `pages` follow, then `stack_size` bytes from the user's stack pointer up, and then Python's.
 */
struct opkin_wait_with_stacks {
	struct opkin_wait wait;
	__u32 kernel_frame_bytes;
	__u32 user_frame_bytes;
	__u64 stack_size;
	__u64 python_size; /* Of an opkin_python_stack. */
	__u64 registers[OPKIN_USER_REGISTERS];
	__u64 kernel_frames[OPKIN_MAX_KERNEL_FRAMES];
	__u64 user_frames[OPKIN_MAX_USER_FRAMES]; /* By the frame pointer, from the program counter on. */
	struct opkin_stack_pages pages;
};

#endif
