/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks Python's frames in BPF. It needs opkin_read_user(), the ring `records`, and Linux 5.17. */
#ifndef OPKIN_BPF_PYTHON_H
#define OPKIN_BPF_PYTHON_H

#include "module/bpf/kernel.h"
#include "module/opkin_python.h"

/* By OPKIN_PROGRAM_KEY. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, OPKIN_MAX_PYTHONS);
	__type(key, __u64);
	__type(value, struct opkin_python);
} pythons SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct opkin_python_memo));
} python_memo SEC(".maps");

/* Names can be sent at a later sample, so they leave half of the ring to the other records. */
static __always_inline int opkin_send_code(struct task_struct *other, struct opkin_python_code *code,
					   __u64 size)
{
	struct task_struct *task = other ?: (struct task_struct *)bpf_get_current_task();

	code->user = BPF_CORE_READ(task, real_cred, uid.val);
	code->header = (struct opkin_header){ .type = OPKIN_RECORD_PYTHON_CODE, .size = size };
	return bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) >
		       bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / 2 ||
	       bpf_ringbuf_output(&records, code, size, BPF_RB_NO_WAKEUP);
}

#include "module/opkin_python_walk.h"

/* A program that may not sleep must not even contain the call that reads another task. */
static long step_in_current_task(__u32 index, struct opkin_python_reader *given)
{
	struct opkin_python_reader reader = { 0, given->python, given->memo, given->walk };

	return opkin_step_python_walk(&reader) != 0;
}

static long step_in_other_task(__u32 index, struct opkin_python_reader *reader)
{
	return opkin_step_python_walk(reader) != 0;
}

/* `other` is the task, unless that is the current one. Returns the bytes of `walk->stack` to send, or 0. */
static __always_inline __u64 walk_python(struct opkin_python_walk *walk, struct task_struct *task,
					 struct task_struct *other, int is_current)
{
	struct mm_struct *memory = BPF_CORE_READ(task, mm);
	__u64 key = OPKIN_PROGRAM_KEY(BPF_CORE_READ(memory, start_stack), BPF_CORE_READ(memory, end_code));
	struct opkin_python_reader reader = { other, bpf_map_lookup_elem(&pythons, &key), 0, walk };

	if (!reader.python)
		return 0;
	reader.memo = only_value(&python_memo);
	if (!reader.memo)
		return 0;
	opkin_start_python_walk(&reader, opkin_mix(key, BPF_CORE_READ(task, group_leader, start_time)),
				BPF_CORE_READ(task, THREAD_POINTER));
	bpf_loop(OPKIN_MAX_PYTHON_STEPS, is_current ? step_in_current_task : step_in_other_task, &reader, 0);
	return opkin_end_python_walk(walk);
}

#endif
