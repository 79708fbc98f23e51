// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Splits each followed task's life into running, runnable and blocked, and samples its waits.
 *
 * A context switch only adds to the task's totals. Its stack is copied when it resumes, since its memory is
 * then current and the length of the wait is known. A wait of a period or more is always sampled. Shorter
 * ones run down a countdown, so each is sampled in proportion to its length. The daemon runs a sweep once a
 * window, for the totals and for the waits that have not ended.
 */
#include "module/bpf/wait_stacks.h"

#include <bpf/bpf_tracing.h>

#define TASK_STOPPED_OR_TRACED 0x000c
#define TASK_DEAD 0x0080
#define TASK_WAKING 0x0200
#define TASK_FROZEN 0x8000
#define PF_EXITING 0x00000004
#define MAX_CGROUP_LEVEL 64

/* The budget may be spent this far ahead before the period grows, so that a short run has every detail. */
#define BURST_TIME 2000000000ULL
/* The period doubles each time that the budget is overspent by about 34 ms more. */
#define OVERSPENT_SHIFT 25
#define MAX_PERIOD_SHIFT 10

struct bpf_iter__task {
	struct task_struct *task;
} __attribute__((preserve_access_index));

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
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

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

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} cgroup SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct opkin_cpu_log));
} cpu_logs SEC(".maps");

/* The sweep's, and then two for each CPU, since an interrupt can wake a task while another is resuming. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct wait_buffer));
} buffers SEC(".maps");

char LICENSE[] SEC("license") = "Dual MIT/GPL";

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
	return !config->cgroup || bpf_current_task_under_cgroup(&cgroup, 0) == 1;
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
	buffer->record.user_frame_bytes = buffer->record.stack_size = 0;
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
		     buffer->record.stack_size;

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
		copy_user_stack(buffer, task, 0, config->stack_window);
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

/* For a task's first context switch since its origin. It has been in `state` all along. */
static __always_inline void reset_clock(struct task_clock *clock, __u8 state, __u64 origin, __u64 period)
{
	clock->since = origin;
	clock->state = state;
	clock->period_shift = 0;
	for (int i = 0; i < OPKIN_STATES; i++) {
		clock->times[i] = 0;
		clock->countdowns[i] = 1 + bpf_get_prandom_u32() % period;
	}
}

/* Returns the weight with which a wait of that length is sampled, or 0. */
static __always_inline __u64 weigh(__u64 length, __s64 *countdown, __u8 shift, __u64 period)
{
	__u64 weight = 0;

	if (length >> shift >= period)
		return length;
	*countdown -= length >> shift;
	/* The period is redrawn, so that it cannot keep step with the program. */
	for (int i = 0; i < 2 && *countdown <= 0; i++) {
		__u64 draw = period / 2 + bpf_get_prandom_u32() % period;

		*countdown += draw;
		weight += draw << shift;
	}
	return weight;
}

static __always_inline void log_busy(struct opkin_cpu_log *log, __u64 now, int is_busy)
{
	log->times[log->count % OPKIN_BUSY_LOG_SIZE] = (now & ~1ULL) | is_busy;
	barrier();
	log->count++;
}

/* Linux 7.3 leaves a few switches to a task out of sched_switch, but none out of the hook for resuming. */
static __always_inline void ensure_busy(__u64 now)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct opkin_cpu_log *log = bpf_map_lookup_elem(&cpu_logs, &cpu);

	if (log && (!log->count || !(log->times[(log->count - 1) % OPKIN_BUSY_LOG_SIZE] & 1)))
		log_busy(log, now, 1);
}

static __always_inline void begin_change(struct task_clock *clock)
{
	clock->version++;
	barrier();
}

static __always_inline void end_change(struct task_clock *clock)
{
	barrier();
	clock->version++;
}

static __always_inline void switch_out(struct task_struct *task, struct task_clock *clock, int is_preempted,
				       __u64 now, struct opkin_wait_state *config)
{
	__u64 origin = origin_of(clock, config);
	__u32 task_state = is_preempted ? 0 : task->__state;

	if (now < origin)
		return;
	begin_change(clock);
	if (clock->since < origin)
		reset_clock(clock, OPKIN_RUNNING, origin, config->period);
	clock->times[OPKIN_RUNNING] += now - clock->since;
	clock->since = now;
	clock->state = task_state ? OPKIN_BLOCKED : OPKIN_RUNNABLE;
	clock->is_stopped = (task_state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN)) != 0;
	clock->period_shift = current_period_shift(config, now);
	end_change(clock);
	if (task_state & TASK_DEAD) {
		struct opkin_times record = { .header.time = now, .is_last = 1 };

		__builtin_memcpy(record.times, clock->times, sizeof(record.times));
		submit_times(&record, task, clock, config);
	}
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, _Bool is_preempted, struct task_struct *previous, struct task_struct *next)
{
	struct opkin_wait_state *config = only_value(&state);
	struct task_clock *leaving, *coming;
	__u32 cpu = bpf_get_smp_processor_id();
	struct opkin_cpu_log *log = bpf_map_lookup_elem(&cpu_logs, &cpu);
	int was_busy = 0, is_busy;
	__u64 now;

	if (!config || !config->started_at || !log)
		return 0;
	leaving = bpf_task_storage_get(&clocks, previous, 0, 0);
	coming = bpf_task_storage_get(&clocks, next, 0, 0);
	is_busy = coming && coming->is_followed;
	if (!leaving && !is_busy)
		return 0;
	now = bpf_ktime_get_ns();
	if (leaving) {
		was_busy = leaving->is_followed;
		if (set_followed(leaving, previous, is_current_in_scope(config), now))
			switch_out(previous, leaving, is_preempted, now, config);
		log->run_time += previous->se.sum_exec_runtime - leaving->charged;
		leaving->charged = previous->se.sum_exec_runtime;
	}
	if (was_busy != is_busy)
		log_busy(log, now, is_busy);
	return 0;
}

/* When the task that is resuming was woken. A wake can come just before the switch that it undoes. */
static __always_inline __u64 wake_time(const struct task_clock *clock, __u64 now)
{
	if (clock->state != OPKIN_BLOCKED)
		return clock->since;
	return clock->woken && clock->woken < now ? later_of(clock->woken, clock->since) : now;
}

static __always_inline int resume(void *context)
{
	struct opkin_wait_state *config = only_value(&state);
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_clock *clock =
		config && config->started_at ? bpf_task_storage_get(&clocks, task, 0, 0) : 0;
	__u64 now, origin, began, woken, blocked, runnable;
	struct wait_buffer *buffer;

	if (!clock)
		return 0;
	now = bpf_ktime_get_ns();
	origin = origin_of(clock, config);
	if (!set_followed(clock, task, is_current_in_scope(config), now) || now < origin ||
	    (clock->since >= origin && clock->state == OPKIN_RUNNING))
		return 0;
	ensure_busy(now);
	begin_change(clock);
	if (clock->since < origin)
		reset_clock(clock, clock->woken >= origin ? OPKIN_BLOCKED : OPKIN_RUNNABLE, origin,
			    config->period);
	began = clock->since;
	woken = wake_time(clock, now);
	clock->times[OPKIN_BLOCKED] += woken - began;
	clock->times[OPKIN_RUNNABLE] += now - woken;
	clock->since = now;
	clock->state = OPKIN_RUNNING;
	clock->woken = 0;
	end_change(clock);

	blocked =
		weigh(woken - began, &clock->countdowns[OPKIN_BLOCKED], clock->period_shift, config->period);
	runnable =
		weigh(now - woken, &clock->countdowns[OPKIN_RUNNABLE], clock->period_shift, config->period);
	buffer = blocked || runnable ? begin_record(1 + 2 * bpf_get_smp_processor_id(), task, clock, config)
				     : 0;
	if (!buffer)
		return 0;
	buffer->record.wait.header.time = now;
	buffer->record.wait.began = began;
	buffer->record.wait.woken = woken;
	buffer->record.wait.weights[OPKIN_BLOCKED] = blocked;
	buffer->record.wait.weights[OPKIN_RUNNABLE] = runnable;
	if (!submit_current(context, buffer, task, config))
		__sync_fetch_and_add(&config->dropped_time, clock->swept_until > began
								    ? now - clock->swept_until
								    : blocked + runnable);
	return 0;
}

/* Since Linux 6.15. */
SEC("tp_btf/sched_exit_tp")
int on_resume(__u64 *context)
{
	return context[0] ? resume(context) : 0; /* Otherwise the scheduler kept the same task. */
}

/* The kernel calls this at each switch for as long as any task has a perf event. */
SEC("fentry/__perf_event_task_sched_in")
int on_perf_resume(__u64 *context)
{
	return resume(context);
}

/* This runs in the waker, or in an interrupt. The daemon tells which from the kernel's stack. */
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *sleeper)
{
	struct opkin_wait_state *config = only_value(&state);
	struct task_clock *clock =
		config && config->started_at ? bpf_task_storage_get(&clocks, sleeper, 0, 0) : 0;
	struct task_struct *waker = bpf_get_current_task_btf();
	struct task_clock *wakers_clock;
	struct wait_buffer *buffer;
	__u64 now, began, length;

	if (!clock || !clock->is_followed)
		return 0;
	now = clock->woken = bpf_ktime_get_ns();
	began = later_of(clock->since, origin_of(clock, config));
	length = later_of(now, began) - began;
	if (began == clock->since) {
		length >>= clock->period_shift;
		if (clock->state != OPKIN_BLOCKED ||
		    (length < config->period && (__s64)length < clock->countdowns[OPKIN_BLOCKED]))
			return 0;
	}
	wakers_clock = bpf_task_storage_get(&clocks, waker, 0, 0);
	if (wakers_clock && !is_current_in_scope(config))
		wakers_clock = 0;
	buffer = begin_record(2 + 2 * bpf_get_smp_processor_id(), waker, wakers_clock, config);
	if (!buffer)
		return 0;
	buffer->record.wait.header.type = OPKIN_RECORD_WAKEUP;
	buffer->record.wait.header.time = now;
	buffer->record.wait.began = began;
	buffer->record.wait.sleeper_tid = tid_of(sleeper, config);
	bpf_get_current_comm(buffer->record.wait.comm, OPKIN_COMM_SIZE);
	if (!submit_current(ctx, buffer, waker, config))
		__sync_fetch_and_add(&config->dropped_records, 1);
	return 0;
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

SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_task, struct task_struct *task)
{
	struct opkin_wait_state *config = only_value(&state);
	struct task_struct *creator = bpf_get_current_task_btf();

	if (config &&
	    (!config->has_family || bpf_task_storage_get(&clocks, creator, 0, 0) || is_root(creator, config)))
		add_clock(task, config);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	struct opkin_wait_state *config = only_value(&state);
	struct task_clock *clock = bpf_task_storage_get(&clocks, task, 0, 0);

	if (config && clock) {
		clock->pid = pid_of(task, config);
		clock->tid = tid_of(task, config);
	}
	return 0;
}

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
			copy_user_stack(buffer, task, task, config->stack_window);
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
	/* Twice, unrolled, as older verifiers refuse the loop. The next sweep makes up for a task left out.
	 */
	if (!read_clock(&reading, task, clock, config) && !read_clock(&reading, task, clock, config))
		return 0;
	sweep_wait(task, clock, &reading, config);
	reading.totals.header.time = config->sweep_until;
	submit_times(&reading.totals, task, clock, config);
	return 0;
}
