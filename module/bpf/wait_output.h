/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sends the records of --wall, within a budget for copies of stacks. */
#ifndef OPKIN_WAIT_OUTPUT_H
#define OPKIN_WAIT_OUTPUT_H

#include "module/bpf/task_clock.h"
#include "module/bpf/wait_stacks.h"

#define PF_EXITING 0x00000004

/* The budget may be spent this far ahead before the period grows, so that a short run has every detail. */
#define BURST_TIME 2000000000ULL
/* The period doubles each time that the budget is overspent by about 34 ms more. */
#define OVERSPENT_SHIFT 25
#define MAX_PERIOD_SHIFT 10

/* The sweep's, and then two for each CPU, since an interrupt can wake a task while another is resuming. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct wait_buffer));
} buffers SEC(".maps");

/* Returns whether it fitted. */
static __always_inline int submit(struct opkin_header *header, __u64 size,
				  const struct opkin_wait_state *config)
{
	/* The daemon reads this ring whenever it reads the others, so wake it only if it lags. */
	int filling = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > config->ring_size / 16;

	header->cpu = bpf_get_smp_processor_id();
	header->size = size;
	return !bpf_ringbuf_output(&records, header, size, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void submit_times(struct opkin_times *record, struct task_struct *task,
					 const struct task_clock *clock, struct opkin_wait_state *config)
{
	record->header.type = OPKIN_RECORD_TIMES;
	record->pid = clock->tid ? clock->pid : pid_of(task, config);
	record->tid = clock->tid ? clock->tid : tid_of(task, config);
	record->origin = origin_of(clock, config);
	record->kernel_running = task->se.sum_exec_runtime - clock->kernel_running;
	record->kernel_runnable = run_delay_of(task) - clock->kernel_runnable;
	if (!submit(&record->header, sizeof(*record), config))
		__sync_fetch_and_add(&config->dropped_records, 1);
}

/* Starts a record about `task`. Null if there is no such buffer. */
static __always_inline struct wait_buffer *begin_record(__u32 index, struct task_struct *task,
							const struct task_clock *clock,
							const struct opkin_wait_state *config)
{
	struct wait_buffer *buffer = bpf_map_lookup_elem(&buffers, &index);
	struct opkin_wait *wait;

	if (!buffer)
		return 0;
	wait = &buffer->record.wait;
	*wait = (struct opkin_wait){ .header.type = OPKIN_RECORD_WAIT };
	buffer->record.user_frame_bytes = buffer->record.stack_size = buffer->record.python_size = 0;
	buffer->record.pages.count = buffer->record.pages.flags = 0;
	wait->flags = (task->flags & PF_EXITING ? OPKIN_WAIT_EXITING : 0) |
		      (task->flags & PF_KTHREAD ? OPKIN_WAIT_KERNEL_THREAD : 0);
	if (clock) {
		wait->pid = clock->tid ? clock->pid : pid_of(task, config);
		wait->tid = clock->tid ? clock->tid : tid_of(task, config);
		wait->cgroup = task->cgroups->dfl_cgrp->kn->id;
		wait->flags |= OPKIN_WAIT_FOLLOWED | (clock->is_stopped ? OPKIN_WAIT_STOPPED : 0) |
			       (BPF_CORE_READ_BITFIELD(task, in_iowait) ? OPKIN_WAIT_FOR_IO : 0);
	}
	return buffer;
}

/* Returns the record's size, or 0 if it did not fit. */
static __always_inline __u64 submit_with_stacks(struct wait_buffer *buffer,
						const struct opkin_wait_state *config)
{
	__u64 size = sizeof(buffer->record) + (__u64)buffer->record.pages.count * OPKIN_STACK_PAGE_SIZE +
		     buffer->record.stack_size + buffer->record.python_size;

	barrier_var(size);
	buffer->record.wait.flags |= OPKIN_WAIT_HAS_STACKS;
	return size <= sizeof(*buffer) && submit(&buffer->record.wait.header, size, config) ? size : 0;
}

/* Copies the current task's stacks, and sends the record. Returns whether it fitted. */
static __always_inline int submit_current(void *context, struct wait_buffer *buffer, struct task_struct *task,
					  struct opkin_wait_state *config)
{
	struct opkin_wait_with_stacks *record = &buffer->record;
	__u64 now = record->wait.header.time;
	long size = bpf_get_stack(context, record->kernel_frames, sizeof(record->kernel_frames), 0);

	record->kernel_frame_bytes = size > 0 ? size : 0;
	if ((record->wait.flags & (OPKIN_WAIT_FOLLOWED | OPKIN_WAIT_KERNEL_THREAD)) == OPKIN_WAIT_FOLLOWED)
		copy_user_stack(buffer, task, 1, config->stack_window);
	if (record->stack_size >= config->stack_window) {
		size = bpf_get_stack(context, record->user_frames, sizeof(record->user_frames),
				     BPF_F_USER_STACK);
		record->user_frame_bytes = size > 0 ? size : 0;
	}
	/* CPUs may overwrite each other's update, which only lets one more copy through. */
	config->spent_until =
		later_of(config->spent_until, later_of(now, BURST_TIME) - BURST_TIME) + config->copy_cost;
	return submit_with_stacks(buffer, config) != 0;
}

static __always_inline __u8 current_period_shift(const struct opkin_wait_state *config, __u64 now)
{
	__u64 shift = (later_of(config->spent_until, now) - now) >> OVERSPENT_SHIFT;

	return shift < MAX_PERIOD_SHIFT ? shift : MAX_PERIOD_SHIFT;
}

#endif
