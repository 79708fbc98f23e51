/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the daemon and the BPF program share besides the records. */
#ifndef OPKIN_TASK_EVENTS_H
#define OPKIN_TASK_EVENTS_H

#include "module/opkin_records.h"

#define OPKIN_BPF_RING_SIZE (4U << 20)
/* The recorder puts each event's index in its aux_watermark, which has no other use there. */
#define OPKIN_BPF_MAX_EVENTS 8

/*
 * The map `family` has a byte for each possible pid: 1 if the last process to get that pid is being
 * profiled. The recorder maps it and marks the first ones, and a new process gets its creator's mark.
 */
#define OPKIN_BPF_MAX_PIDS (4U << 20)
#define OPKIN_BPF_PIDS_PER_ENTRY 4096U

/* The one value of the map `state`. The daemon sets it before it attaches the programs. */
struct opkin_bpf_state {
	__u32 pid_namespace; /* The inode number of the recorder's pid namespace. */
	__u8 command_lines;
	__u8 has_cgroup; /* The map `cgroup` holds one. Command lines are taken only inside it. */
	__u8 has_family; /* Only the processes that are marked in `family` are sampled and reported. */
	__u8 reserved;
	__u64 dropped; /* Records that found the ring full. */
	__u64 stack_window;
};

enum opkin_bpf_sample_part { OPKIN_BPF_PAGES, OPKIN_BPF_PYTHON_STACK };

/* Says which sample the opkin_stack_pages or opkin_python_stack that follows belongs to. */
struct opkin_bpf_sample_key {
	__u64 time;
	__u64 stack_pointer;
	__u32 part;
	__u32 event;
};

#endif
