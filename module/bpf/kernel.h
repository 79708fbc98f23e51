/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the BPF programs know of the kernel. Its types list only the members in use; libbpf finds their real
 * offsets when it loads a program.
 */
#ifndef OPKIN_BPF_KERNEL_H
#define OPKIN_BPF_KERNEL_H

#include "module/opkin_records.h"

#include <linux/bpf.h>
#include <linux/sched.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define MAX_PID_NAMESPACE_LEVEL 32
#define OPKIN_FIRST_PID_NAMESPACE 0xEFFFFFFCU /* The kernel's PROC_PID_INIT_INO. */
#define PF_KTHREAD 0x00200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
	unsigned int inum;
};
struct pid_namespace {
	struct ns_common ns;
};
struct upid {
	int nr;
	struct pid_namespace *ns;
};
struct pid {
	unsigned int level;
	struct upid numbers[1];
};
struct kernfs_node {
	__u64 id;
};
struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};
struct css_set {
	struct cgroup *dfl_cgrp;
};
struct signal_struct {
	unsigned int flags;
	int group_exit_code;
};
struct mm_struct {
	unsigned long end_code;
	unsigned long start_stack;
	unsigned long arg_start;
	unsigned long arg_end;
};
struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};
struct fs_struct {
	struct path root;
};
struct inode {
	unsigned short i_mode;
};

struct file {
	struct inode *f_inode;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct sched_info {
	__u64 run_delay;
};

#ifdef OPKIN_ARM64
struct cpu_context {
	unsigned long sp;
};
struct thread_struct {
	struct cpu_context cpu_context;
	struct {
		unsigned long tp_value;
	} uw;
};
struct pt_regs {
	__u64 regs[31];
	__u64 sp, pc, pstate, orig_x0;
	__s32 syscallno;
};
#define THREAD_POINTER thread.uw.tp_value
#define SWITCHED_STACK_POINTER thread.cpu_context.sp
#define SYSTEM_CALL syscallno
#define FIRST_ARGUMENT orig_x0
#else
struct thread_struct {
	unsigned long sp;
	unsigned long fsbase;
};
struct pt_regs {
	unsigned long ax, dx, cx, bx, si, di, bp, sp, r8, r9, r10, r11, r12, r13, r14, r15, ip;
	unsigned long orig_ax;
	unsigned long cs;
};
#define THREAD_POINTER thread.fsbase
#define SWITCHED_STACK_POINTER thread.sp
#define SYSTEM_CALL orig_ax
#define FIRST_ARGUMENT di
#endif
struct perf_event_attr {
	__u32 aux_watermark;
};
struct perf_event {
	struct perf_event_attr attr;
};
struct perf_sample_data {
	__u64 sample_flags;
	__u64 period;
	__u64 time;
};
struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
	struct perf_event *event;
};
typedef struct {
	unsigned int val;
} kuid_t;
struct cred {
	kuid_t uid;
};
struct task_struct {
	unsigned int __state;
	int on_cpu;
	unsigned int in_iowait : 1;
	int exit_state;
	struct sched_entity se;
	struct sched_info sched_info;
	struct files_struct *files;
	unsigned int flags;
	int pid;
	int tgid;
	int exit_code;
	__u64 start_time;
	const struct cred *real_cred;
	char comm[OPKIN_COMM_SIZE];
	struct task_struct *group_leader;
	struct task_struct *real_parent;
	struct fs_struct *fs;
	struct pid *thread_pid;
	struct mm_struct *mm;
	struct signal_struct *signal;
	struct css_set *cgroups;
	struct thread_struct thread;
};
#pragma clang attribute pop

/* The cgroup that is being profiled, if one is. */
struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} cgroup SEC(".maps");

static __always_inline int in_cgroup(void)
{
	return bpf_current_task_under_cgroup(&cgroup, 0) == 1;
}

static __always_inline void *only_value(void *map)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(map, &key);
}

/* A `struct pid`'s number in a pid namespace, or 0 if it has none there. Global, so it is verified once. */
__attribute__((noinline)) int id_in_namespace(__u64 pid_address, __u32 namespace)
{
	struct pid *pid = (struct pid *)pid_address;
	unsigned int depth = BPF_CORE_READ(pid, level);
	char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);

	for (unsigned int level = 0; level <= depth && level <= MAX_PID_NAMESPACE_LEVEL; level++) {
		struct upid *id = (struct upid *)(numbers + level * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(id, ns, ns.inum) == namespace)
			return BPF_CORE_READ(id, nr);
	}
	return 0;
}

static __always_inline __u64 cgroup_of(struct task_struct *task)
{
	return BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
}

#endif
