/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The times that --wall keeps for each task, and which tasks it follows. */
#ifndef OPKIN_TASK_CLOCK_H
#define OPKIN_TASK_CLOCK_H

#include "module/bpf/kernel.h"
#include "module/bpf/waits.h"

#define MAX_CGROUP_LEVEL 64

/* Only the task's own context switches write `since`, `state`, `times` and the countdowns. */
struct task_clock {
	__u64 not_before; /* It was created, or was outside the cgroup, until then. */
	__u64 since;	  /* Its last context switch. If that is before its origin, it has had none since. */
	__u64 woken;
	__u64 times[OPKIN_STATES];
	__s64 countdowns[OPKIN_STATES];
	__u64 kernel_running; /* At its origin. */
	__u64 kernel_runnable;
	__u64 charged; /* The scheduler's count, as of its last switch. */
	__u64 swept_until;
	__u64 copied_wait; /* The start of the last wait whose stack a sweep has copied. */
	__u32 copy_generation;
	__u32 version; /* Odd while a context switch is being counted. */
	__u32 pid;     /* These two are set when it exits, as it may be reaped before its last switch. */
	__u32 tid;
	__u8 state;
	__u8 period_shift;
	__u8 is_stopped;
	__u8 is_followed;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct task_clock);
} clocks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct opkin_wait_state);
} state SEC(".maps");

/* The pids of the family's processes that have tasks without a clock. The next sweep gives them one. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32768);
	__type(key, __u32);
	__type(value, __u8);
} roots SEC(".maps");

static __always_inline __u64 later_of(__u64 one, __u64 other)
{
	return one > other ? one : other;
}

static __always_inline __u64 origin_of(const struct task_clock *clock, const struct opkin_wait_state *config)
{
	return later_of(clock->not_before, config->started_at);
}

static __always_inline __u32 tid_of(struct task_struct *task, const struct opkin_wait_state *config)
{
	if (config->pid_namespace == OPKIN_FIRST_PID_NAMESPACE)
		return task->pid;
	return id_in_namespace((__u64)BPF_CORE_READ(task, thread_pid), config->pid_namespace);
}

static __always_inline __u32 pid_of(struct task_struct *task, const struct opkin_wait_state *config)
{
	if (config->pid_namespace == OPKIN_FIRST_PID_NAMESPACE)
		return task->tgid;
	return id_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid), config->pid_namespace);
}

static __always_inline __u64 run_delay_of(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info) ? task->sched_info.run_delay : 0;
}

static __always_inline void note_kernel_times(struct task_clock *clock, struct task_struct *task)
{
	clock->kernel_running = clock->charged = task->se.sum_exec_runtime;
	clock->kernel_runnable = run_delay_of(task);
}

static __always_inline int set_followed(struct task_clock *clock, struct task_struct *task, int is_followed,
					__u64 now)
{
	clock->is_followed = is_followed;
	if (!is_followed) {
		clock->not_before = now + 1;
		note_kernel_times(clock, task);
	}
	return is_followed;
}

static __always_inline int is_current_in_scope(const struct opkin_wait_state *config)
{
	return !config->cgroup || in_cgroup();
}

/* The same for any task, and slower. */
static __always_inline int is_in_scope(struct task_struct *task, const struct opkin_wait_state *config)
{
	struct cgroup *group = config->cgroup ? BPF_CORE_READ(task, cgroups, dfl_cgrp) : 0;

	for (int level = 0; group && level < MAX_CGROUP_LEVEL; level++) {
		if (BPF_CORE_READ(group, kn, id) == config->cgroup)
			return 1;
		group = (struct cgroup *)BPF_CORE_READ(group, self.parent);
	}
	return !config->cgroup;
}

static __always_inline int is_root(struct task_struct *task, const struct opkin_wait_state *config)
{
	__u32 pid = pid_of(task, config);

	return bpf_map_lookup_elem(&roots, &pid) != 0;
}

/* Null if the task is outside the recorder's pid namespace, or memory is short. */
static __always_inline struct task_clock *add_clock(struct task_struct *task, struct opkin_wait_state *config)
{
	struct task_clock *clock;

	if (!tid_of(task, config))
		return 0;
	clock = bpf_task_storage_get(&clocks, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (clock) {
		clock->not_before = config->started_at ? bpf_ktime_get_ns() : 0;
		clock->is_followed = is_in_scope(task, config);
		note_kernel_times(clock, task);
	} else {
		__u32 pid = pid_of(task, config);
		__u8 unused = 0;

		bpf_map_update_elem(&roots, &pid, &unused, BPF_ANY);
		__sync_fetch_and_add(&config->dropped_records, 1);
	}
	return clock;
}

#endif
