/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The records that opkin's kernel code writes and the daemon reads.
 *
 * Each is a multiple of 8 bytes, and is complete without looking up its task. Times are CLOCK_MONOTONIC. Pids
 * and tids are in the recorder's pid namespace. A reader uses `size` to skip types that it does not know.
 */
#ifndef OPKIN_RECORDS_H
#define OPKIN_RECORDS_H

#include <linux/types.h>

/* BPF is told by the build. */
#if defined(__aarch64__) && !defined(OPKIN_ARM64)
#define OPKIN_ARM64
#endif

#define OPKIN_COMM_SIZE 16
#define OPKIN_MAX_ARGUMENTS 4096
#define OPKIN_NO_SYSTEM_CALL (-1)

enum opkin_record_type {
	OPKIN_RECORD_CLONE = 1,	      /* struct opkin_create: CLONE_VM without CLONE_VFORK */
	OPKIN_RECORD_FORK = 2,	      /* struct opkin_create: neither flag */
	OPKIN_RECORD_VFORK = 3,	      /* struct opkin_create: CLONE_VFORK */
	OPKIN_RECORD_EXEC = 4,	      /* struct opkin_exec */
	OPKIN_RECORD_EXIT = 5,	      /* struct opkin_exit */
	OPKIN_RECORD_SAMPLE = 6,      /* struct opkin_sample; only the module writes these */
	OPKIN_RECORD_PYTHON_CODE = 7, /* struct opkin_python_code */
};

struct opkin_header {
	__u16 type;
	__u16 cpu;
	__u32 size; /* Of the whole record. */
	__u64 time;
};

#define OPKIN_CREATE_KERNEL_THREAD 1U

struct opkin_create {
	struct opkin_header header;
	__u32 creator_pid; /* Both 0 if the creator is outside the namespace. */
	__u32 creator_tid;
	__u32 pid;
	__u32 tid;
	__u64 clone_flags;
	__u64 cgroup; /* The new task's, in the v2 tree. */
	__s32 system_call;
	__u32 flags;
	char comm[OPKIN_COMM_SIZE];
};

/* In an exec or an exit: the task's root directory or mount namespace is not its parent's. */
#define OPKIN_TASK_OWN_ROOT 1U

/* Written when the new program is about to run. `arguments_size` bytes of its command line follow. */
struct opkin_exec {
	struct opkin_header header;
	__u32 pid;
	__u32 old_tid; /* 0 if a non-leader called exec and its tid here is unknown. */
	__u64 cgroup;
	char comm[OPKIN_COMM_SIZE];
	__u32 arguments_size;
	__u32 flags;
};

struct opkin_exit {
	struct opkin_header header;
	__u32 pid;
	__u32 tid;
	__u32 wait_status;
	__u32 flags;
	__u64 cgroup;
};

/* The pid or tid of a task that has been reaped but is still running its exit code. */
#define OPKIN_REAPED 0xffffffffU

#define OPKIN_MODE_USER 0
#define OPKIN_MODE_KERNEL 1
#define OPKIN_MODE_GUEST 2 /* In a virtual machine that the task runs. The address means nothing. */

#define OPKIN_ABI_NONE 0 /* Not asked for, or the task has no user space. */
#define OPKIN_ABI_32 1
#define OPKIN_ABI_64 2

#define OPKIN_SAMPLE_KERNEL_STACK_CUT 1U /* The walk did not reach the end of the kernel stack. */
#define OPKIN_SAMPLE_USER_FRAMES 2U
#define OPKIN_SAMPLE_STACK_PAGES 4U
#define OPKIN_SAMPLE_PYTHON_STACK 8U
#define OPKIN_SAMPLE_KERNEL_LINK 16U /* The first of the kernel frames is arm64's link register. */

#define OPKIN_MAX_KERNEL_FRAMES 127
#define OPKIN_MAX_USER_FRAMES 127
/* On x86, in the order of x86-64's DWARF numbers: ax, dx, cx, bx, si, di, bp, sp, r8 to r15, ip. */
#define OPKIN_USER_REGISTERS 17
#define OPKIN_FRAME_POINTER 6
#define OPKIN_STACK_POINTER 7
#define OPKIN_ARM64_X28 5
/* On arm64, those that unwind tables and runtimes use, each in the place of one with the same role on x86. */
#define OPKIN_ARM64_REGISTERS { 30, 9, 11, 19, 24, 28, 29, 31, 12, 13, 15, 16, 20, 21, 22, 23, 32 }

/*
 * There follow `kernel_frames` return addresses, innermost first. Then, unless `user_abi` is
 * OPKIN_ABI_NONE, the user registers and `stack_size` bytes from the user's stack pointer up.
 *
 * The rest starts at the next multiple of 8. With OPKIN_SAMPLE_USER_FRAMES: a __u64 count, and that many
 * return addresses, found by following the frame pointer. With OPKIN_SAMPLE_PYTHON_STACK: opkin_python_stack.
 * With OPKIN_SAMPLE_STACK_PAGES: opkin_stack_pages.
 */
struct opkin_sample {
	struct opkin_header header;
	__u32 pid; /* Both 0 if the task is outside the namespace. The idle task is never sampled. */
	__u32 tid;
	__u64 address;
	__u64 weight; /* The number of events that it represents. */
	__u64 cgroup;
	__u8 event; /* An index into opkin_config.events. */
	__u8 mode;
	__u8 user_abi;
	__u8 flags;
	__u16 kernel_frames;
	__u16 stack_size;
};

#define OPKIN_STACK_PAGE_SIZE 4096
#define OPKIN_MAX_STACK_PAGES 15 /* A perf record is under 64 KiB. */
#define OPKIN_ON_GO_SYSTEM_STACK 1U

/* More of the user's stacks than a plain copy has. The bytes of `count` pages follow. */
struct opkin_stack_pages {
	__u64 goroutine_sp; /* Where the goroutine left its own stack. 0 if the thread is running none. */
	__u64 goroutine_pc;
	__u32 flags;
	__u32 count;
	__u64 addresses[OPKIN_MAX_STACK_PAGES];
};

#endif
