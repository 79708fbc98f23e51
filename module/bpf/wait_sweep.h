/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The iterator that reports each task's totals, and the waits that have not ended. */
#ifndef OPKIN_WAIT_SWEEP_H
#define OPKIN_WAIT_SWEEP_H

#include "module/bpf/wait_output.h"

#define TASK_WAKING 0x0200

struct bpf_iter__task {
	struct task_struct *task;
} __attribute__((preserve_access_index));

/* What another task is doing, and its totals up to a time. */
struct reading {
	struct opkin_times totals;
	__u64 began;
	__u64 woken;
	__u64 period;
	__u32 version;
	__u32 is_running;
};

/* Returns whether no context switch came in between. */
static __always_inline int read_clock(struct reading *reading, struct task_struct *task,
				      const struct task_clock *clock, const struct opkin_wait_state *config)
{
	__u64 origin = origin_of(clock, config);
	__u32 task_state = task->__state;
	int is_asleep = task_state && task_state != TASK_WAKING;
	int has_switched;
	__u64 until;

	reading->version = clock->version;
	barrier();
	has_switched = clock->since >= origin;
	reading->began = later_of(clock->since, origin);
	reading->period = config->period << (has_switched ? clock->period_shift : 0);
	reading->is_running = has_switched ? clock->state == OPKIN_RUNNING
					   : BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) != 0;
	until = later_of(config->sweep_until, reading->began);
	if (has_switched && clock->state != OPKIN_BLOCKED)
		reading->woken = reading->began;
	else
		reading->woken =
			is_asleep || clock->woken > until ? until : later_of(clock->woken, reading->began);
	for (int i = 0; i < OPKIN_STATES; i++)
		reading->totals.times[i] = has_switched ? clock->times[i] : 0;
	if (reading->is_running) {
		reading->totals.times[OPKIN_RUNNING] += until - reading->began;
	} else {
		reading->totals.times[OPKIN_BLOCKED] += reading->woken - reading->began;
		reading->totals.times[OPKIN_RUNNABLE] += until - reading->woken;
	}
	barrier();
	return reading->version % 2 == 0 && reading->version == clock->version;
}

static __always_inline void sweep_wait(struct task_struct *task, struct task_clock *clock,
				       const struct reading *reading, struct opkin_wait_state *config)
{
	__u64 blocked = reading->woken - reading->began;
	__u64 runnable = config->sweep_until - reading->woken;
	struct wait_buffer *buffer;
	__u64 size = 0;

	if (reading->is_running || reading->began >= config->sweep_until ||
	    later_of(blocked, runnable) < reading->period)
		return;
	buffer = begin_record(0, task, clock, config);
	if (!buffer)
		return;
	buffer->record.wait.header.time = config->sweep_until;
	buffer->record.wait.began = reading->began;
	buffer->record.wait.woken = reading->woken;
	buffer->record.wait.weights[OPKIN_BLOCKED] = blocked >= reading->period ? blocked : 0;
	buffer->record.wait.weights[OPKIN_RUNNABLE] = runnable >= reading->period ? runnable : 0;
	buffer->record.wait.flags |= OPKIN_WAIT_OPEN;
	if (clock->copied_wait == reading->began && clock->copy_generation == config->copy_generation) {
		size = submit(&buffer->record.wait.header, sizeof(buffer->record.wait), config);
	} else if (config->sweep_bytes_left >= sizeof(*buffer)) {
		long frames = bpf_get_task_stack(task, buffer->record.kernel_frames,
						 sizeof(buffer->record.kernel_frames), 0);

		if (frames <= 0)
			return;
		buffer->record.kernel_frame_bytes = frames;
		if (!(task->flags & PF_KTHREAD))
			copy_user_stack(buffer, task, 0, config->stack_window);
		barrier();
		if (clock->version != reading->version)
			return; /* It has resumed, and has sent a record of its own. */
		size = submit_with_stacks(buffer, config);
		config->sweep_bytes_left -= size;
	}
	if (size) {
		clock->copied_wait = reading->began;
		clock->copy_generation = config->copy_generation;
		clock->swept_until = config->sweep_until;
	} else {
		config->sweep_is_partial = 1;
	}
}

/* While sampling is off, it only gets the clocks ready. */
SEC("iter.s/task")
int sweep(struct bpf_iter__task *context)
{
	struct opkin_wait_state *config = only_value(&state);
	struct task_struct *task = context->task;
	struct reading reading = {};
	struct task_clock *clock;

	if (!config || !task || task->exit_state)
		return 0;
	clock = bpf_task_storage_get(&clocks, task, 0, 0);
	if (!clock && (!config->has_family || is_root(task, config)))
		clock = add_clock(task, config);
	if (!clock || !set_followed(clock, task, is_in_scope(task, config), bpf_ktime_get_ns()))
		return 0;
	if (!config->started_at) {
		clock->not_before = 0;
		note_kernel_times(clock, task);
		return 0;
	}
	/* Older verifiers refuse a loop. The next sweep makes up for a task that is left out. */
	if (!read_clock(&reading, task, clock, config) && !read_clock(&reading, task, clock, config))
		return 0;
	sweep_wait(task, clock, &reading, config);
	reading.totals.header.time = config->sweep_until;
	submit_times(&reading.totals, task, clock, config);
	return 0;
}

#endif
