// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Samples from perf counters: a PMU's overflow, the CPU clock's timer, or a software event. One handler
 * serves them all.
 *
 * Creating a counter takes the CPU hotplug lock, and changing a period takes a mutex. Neither can be done in
 * a hotplug callback or in the handler, so a worker does both.
 */
#include "opkin.h"

#include <linux/bitfield.h>
#include <linux/perf_event.h>
#include <linux/random.h>
#include <linux/workqueue.h>

#include "opkin_period.h"

/* What the kernel sets an event's interrupt count to when it throttles it. */
#define THROTTLED (~0ULL)
/* How many CPUs without overflows are asked for their counts each time. */
#define QUIET_CPUS_READ 8

struct counter {
	struct perf_event *event;
	s64 jitter;
	u64 period;		 /* For a clock, the kernel keeps reporting the first period. */
	atomic64_t extra_weight; /* For the next sample: the part of a period lost in a redraw. */
	atomic_t overflows;
	u64 overflowed_at;
	u64 usual_interval; /* Between two overflows that were not throttled. */
	bool is_throttled;
	bool was_profiled; /* The task of the last overflow. */
	u64 overflowed;
	u64 profiled;
	u64 throttled_ns;
	struct opkin_event_coverage last_read;
};

struct cpu_counters {
	struct counter of[OPKIN_MAX_EVENTS];
};

static DEFINE_PER_CPU(struct cpu_counters, cpu_counters);
static DEFINE_MUTEX(counters_lock);
static struct cpumask changed_cpus;
static struct opkin_coverage released_totals;
static unsigned int totals_turn;
static bool is_open;
static bool is_sampling;

static void maintain_counters(struct work_struct *work);
static DECLARE_DELAYED_WORK(maintenance_work, maintain_counters);

static struct counter *counter_of(unsigned int cpu, unsigned int index)
{
	return &per_cpu(cpu_counters, cpu).of[index];
}

/* A throttled counter stops until the next tick. So that took from the time until its next overflow. */
static void account_throttling(struct counter *counter, bool is_profiled)
{
	u64 now = ktime_get_mono_fast_ns();
	u64 interval = now - counter->overflowed_at;

	if (!counter->is_throttled) {
		counter->usual_interval = interval;
	} else if (counter->was_profiled) {
		u64 usual = min_t(u64, counter->usual_interval, TICK_NSEC);
		u64 stopped = min_t(u64, interval - min(interval, usual), TICK_NSEC);

		WRITE_ONCE(counter->throttled_ns, counter->throttled_ns + stopped);
		opkin_count_missed(max_t(u64, div64_u64(stopped, usual + 1), 1));
	}
	counter->overflowed_at = now;
	counter->is_throttled = counter->event && counter->event->hw.interrupts == THROTTLED;
	counter->was_profiled = is_profiled;
}

static void on_overflow(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *registers)
{
	unsigned int index = (unsigned long)event->overflow_handler_context;
	struct counter *counter = counter_of(event->cpu, index);
	u64 weight = event->attr.freq ? data->period : READ_ONCE(counter->period);
	bool is_wanted = opkin_wants_sample(index, registers);

	weight += atomic64_xchg(&counter->extra_weight, 0);
	atomic_inc(&counter->overflows);
	WRITE_ONCE(counter->overflowed, counter->overflowed + weight);
	account_throttling(counter, is_wanted);
	if (is_wanted) {
		WRITE_ONCE(counter->profiled, counter->profiled + weight);
		opkin_record_sample(index, registers, weight);
	}
}

/*
 * A CPU's perf context that has only cgroup events is inactive until its next cgroup switch. On Linux 6.12,
 * that switch schedules only the PMUs of cgroup events, so a counter enabled before it never runs. Adding any
 * enabled event activates the context, and it stays active while it holds our counter.
 */
static int activate_context(unsigned int cpu)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attributes, cpu, NULL, NULL, NULL);

	return IS_ERR(event) ? PTR_ERR(event) : perf_event_release_kernel(event);
}

static int create_counter(unsigned int cpu, unsigned int index)
{
	const struct opkin_event *wanted = &opkin_session.config.events[index];
	struct counter *counter = counter_of(cpu, index);
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = wanted->perf_type,
		.config = wanted->perf_config,
		.sample_period = wanted->flags & OPKIN_EVENT_REDRAW ? opkin_initial_period(wanted->period)
								    : wanted->period,
		.freq = !!(wanted->flags & OPKIN_EVENT_FREQUENCY),
		.exclude_kernel = !(wanted->flags & OPKIN_EVENT_KERNEL),
		.exclude_user = !(wanted->flags & OPKIN_EVENT_USER),
		.exclude_guest = !!(wanted->flags & OPKIN_EVENT_HOST_ONLY),
		.precise_ip = FIELD_GET(OPKIN_EVENT_PRECISE, wanted->flags),
		.disabled = !is_sampling,
		.wakeup_events =
			1, /* Or PEBS would gather its samples for a ring, and not call on_overflow(). */
	};
	struct perf_event *event;

	*counter = (struct counter){ .period = attributes.sample_period };
	event = perf_event_create_kernel_counter(&attributes, cpu, NULL, on_overflow,
						 (void *)(unsigned long)index);
	if (IS_ERR(event))
		return PTR_ERR(event);
	counter->event = event;
	return is_sampling ? 0 : activate_context(cpu);
}

static void read_counter(struct counter *counter)
{
	struct opkin_event_coverage *now = &counter->last_read;
	const struct opkin_event_coverage before = *now;
	u64 enabled, running;

	now->count = perf_event_read_value(counter->event, &now->enabled_ns, &now->running_ns);
	now->overflowed = READ_ONCE(counter->overflowed);
	now->profiled = READ_ONCE(counter->profiled);
	enabled = now->enabled_ns - before.enabled_ns;
	running = now->running_ns - before.running_ns;
	if (running && running < enabled)
		now->missed += mul_u64_u32_shr(
			now->profiled - before.profiled,
			min_t(u64, div64_u64((enabled - running) << 10, running), U32_MAX), 10);
}

/* Reading a counter interrupts its CPU, so one that has not overflowed since is read only if `is_exact`. */
static void add_counts(struct opkin_coverage *totals, unsigned int cpu, bool is_exact)
{
	for (unsigned int index = 0; index < OPKIN_MAX_EVENTS; index++) {
		struct counter *counter = counter_of(cpu, index);
		struct opkin_event_coverage *last = &counter->last_read, *sum = &totals->events[index];

		if (!counter->event)
			continue;
		if (is_exact || READ_ONCE(counter->overflowed) != last->overflowed)
			read_counter(counter);
		sum->count += last->count;
		sum->running_ns += last->running_ns;
		sum->enabled_ns += last->enabled_ns;
		sum->throttled_ns += READ_ONCE(counter->throttled_ns);
		sum->overflowed += last->overflowed;
		sum->profiled += last->profiled;
		sum->missed += last->missed;
	}
}

static void release_counters(unsigned int cpu)
{
	add_counts(&released_totals, cpu, true);
	for (unsigned int index = 0; index < OPKIN_MAX_EVENTS; index++) {
		struct counter *counter = counter_of(cpu, index);

		if (counter->event)
			perf_event_release_kernel(counter->event);
		counter->event = NULL;
	}
}

/* A counter does not survive its CPU going offline, so recreate them after each hotplug event. */
static int recreate_counters(unsigned int cpu)
{
	release_counters(cpu);
	for (unsigned int index = 0; index < opkin_session.config.event_count && cpu_online(cpu); index++) {
		int error = opkin_session.config.events[index].source == OPKIN_SOURCE_COUNTER
				    ? create_counter(cpu, index)
				    : 0;

		if (error && cpu_online(cpu))
			return error;
	}
	return 0;
}

static void redraw_periods(unsigned int cpu)
{
	for (unsigned int index = 0; index < opkin_session.config.event_count; index++) {
		const struct opkin_event *wanted = &opkin_session.config.events[index];
		struct counter *counter = counter_of(cpu, index);
		u64 period;

		if (!counter->event || !(wanted->flags & OPKIN_EVENT_REDRAW) ||
		    atomic_read(&counter->overflows) < OPKIN_REDRAW_SAMPLES)
			continue;
		counter->jitter = opkin_next_jitter(counter->jitter, get_random_u32());
		period = opkin_jittered_period(wanted->period, counter->jitter);
		if (perf_event_period(counter->event, period))
			continue;
		atomic64_add(counter->period / 2, &counter->extra_weight);
		WRITE_ONCE(counter->period, period);
		atomic_set(&counter->overflows, 0);
	}
}

static void maintain_counters(struct work_struct *work)
{
	unsigned int cpu;

	mutex_lock(&counters_lock);
	for_each_possible_cpu(cpu) {
		if (is_open && cpumask_test_and_clear_cpu(cpu, &changed_cpus) && recreate_counters(cpu)) {
			pr_notice_once("CPU %u came online, and cannot be sampled yet\n", cpu);
			cpumask_set_cpu(cpu, &changed_cpus);
		}
		if (is_sampling && cpu_online(cpu))
			redraw_periods(cpu);
	}
	if (is_sampling)
		queue_delayed_work(system_long_wq, &maintenance_work,
				   msecs_to_jiffies(OPKIN_REDRAW_MILLISECONDS));
	mutex_unlock(&counters_lock);
}

int opkin_counters_open(struct opkin_config *config)
{
	unsigned int cpu;
	int error = 0;

	mutex_lock(&counters_lock);
	WRITE_ONCE(is_open, true);
	for_each_possible_cpu(cpu) {
		cpumask_clear_cpu(cpu, &changed_cpus);
		error = recreate_counters(cpu);
		if (error) {
			config->failed_source = OPKIN_SOURCE_COUNTER;
			opkin_refuse(config, error, "the kernel would not make a counter on CPU %u", cpu);
			break;
		}
	}
	mutex_unlock(&counters_lock);
	return error;
}

/* Call only after the hotplug callbacks have been removed. */
void opkin_counters_close(void)
{
	unsigned int cpu;

	mutex_lock(&counters_lock);
	WRITE_ONCE(is_open, false);
	is_sampling = false;
	for_each_possible_cpu(cpu)
		release_counters(cpu);
	memset(&released_totals, 0, sizeof(released_totals));
	mutex_unlock(&counters_lock);
	cancel_delayed_work_sync(&maintenance_work);
}

void opkin_counters_set_sampling(bool on)
{
	unsigned int cpu;

	mutex_lock(&counters_lock);
	is_sampling = on;
	for_each_possible_cpu(cpu) {
		for (unsigned int index = 0; index < OPKIN_MAX_EVENTS; index++) {
			struct perf_event *event = counter_of(cpu, index)->event;

			if (event && on)
				perf_event_enable(event);
			else if (event)
				perf_event_disable(event);
		}
	}
	mutex_unlock(&counters_lock);
	if (on)
		queue_delayed_work(system_long_wq, &maintenance_work, 0);
}

void opkin_counters_cpu_changed(unsigned int cpu)
{
	cpumask_set_cpu(cpu, &changed_cpus);
	smp_mb__after_atomic();
	if (READ_ONCE(is_open))
		mod_delayed_work(system_long_wq, &maintenance_work, 0);
}

void opkin_counters_totals(struct opkin_coverage *totals, bool is_exact)
{
	unsigned int turns = DIV_ROUND_UP(nr_cpu_ids, QUIET_CPUS_READ);
	unsigned int cpu;

	mutex_lock(&counters_lock);
	*totals = released_totals;
	totals_turn = (totals_turn + 1) % turns;
	for_each_possible_cpu(cpu)
		add_counts(totals, cpu, is_exact || cpu / QUIET_CPUS_READ == totals_turn);
	mutex_unlock(&counters_lock);
}
