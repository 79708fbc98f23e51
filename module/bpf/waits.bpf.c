// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Splits each followed task's life into running, runnable and blocked, and samples its waits.
 *
 * A context switch only adds to the task's totals. Its stack is copied when it resumes, since its memory is
 * then current and the length of the wait is known. A wait of a period or more is always sampled. Shorter
 * ones run down a countdown, so each is sampled in proportion to its length. The daemon runs a sweep once a
 * window, for the totals and for the waits that have not ended.
 */
#include "module/bpf/wait_sweep.h"

#include <bpf/bpf_tracing.h>

#define TASK_STOPPED_OR_TRACED 0x000c
#define TASK_DEAD 0x0080
#define TASK_FROZEN 0x8000

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct opkin_cpu_log));
} cpu_logs SEC(".maps");

char LICENSE[] SEC("license") = "Dual MIT/GPL";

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

static __always_inline struct opkin_cpu_log *this_cpus_log(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&cpu_logs, &cpu);
}

/*
 * When the CPU was given to the task that is resuming. The scheduler charges it from then on. Linux 7.3
 * leaves a few switches to a task out of sched_switch, but none out of the hook for resuming.
 */
static __always_inline __u64 take_switch_time(struct opkin_cpu_log *log)
{
	__u64 time = log->switched_at;

	log->switched_at = 0;
	return time ?: bpf_ktime_get_ns();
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
	struct opkin_cpu_log *log = this_cpus_log();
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
	log->switched_at = is_busy ? now : 0;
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
	struct opkin_cpu_log *log = clock ? this_cpus_log() : 0;
	struct wait_buffer *buffer;

	if (!log)
		return 0;
	now = take_switch_time(log);
	origin = origin_of(clock, config);
	if (!set_followed(clock, task, is_current_in_scope(config), now) || now < origin ||
	    (clock->since >= origin && clock->state == OPKIN_RUNNING))
		return 0;
	if (!log->count || !(log->times[(log->count - 1) % OPKIN_BUSY_LOG_SIZE] & 1))
		log_busy(log, now, 1);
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

/* The same where functions have no such hook, as on arm64 before Linux 6.4. It is slower. */
SEC("kprobe/__perf_event_task_sched_in")
int on_probed_resume(void *context)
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
