/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the daemon and the BPF program share besides the records. */
#ifndef OPKIN_TASK_EVENTS_H
#define OPKIN_TASK_EVENTS_H

#include <linux/types.h>

#define OPKIN_BPF_RING_SIZE (4U << 20)

/* The one value of the map `state`. The daemon sets it before it attaches the programs. */
struct opkin_bpf_state {
	__u32 pid_namespace; /* The inode number of the recorder's. */
	__u8 command_lines;
	__u8 has_cgroup; /* The map `cgroup` holds one. Command lines are taken only inside it. */
	__u16 reserved;
	__u64 dropped; /* Records that found the ring full. */
};

#endif
