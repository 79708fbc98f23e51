// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Samples with the HPET: decides when the comparator runs, with what period, and for which CPUs.
 *
 * The message is broadcast to every CPU, even one that cannot take an NMI. So the comparator is stopped
 * during CPU hotplug, suspend and reboot.
 *
 * It is also stopped while the kernel is set to act on unknown NMIs. An NMI that we failed to claim would
 * then cause a panic, and one that was meant to cause a panic could be taken for a sample.
 */
#include "opkin.h"

#include <asm/apic.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/random.h>
#include <linux/reboot.h>
#include <linux/suspend.h>
#include <linux/workqueue.h>

#include "opkin_period.h"

#define ALL_CPUS 0xff
#define TRIAL_PERIOD NSEC_PER_MSEC
#define TRIAL_NMIS 3
#define TRIAL_TIMEOUT (2 * HZ)
#define CHECK_INTERVAL (HZ / 10)

enum run_mode { STOPPED, TRIAL, SAMPLING };

/* Hotplug callbacks take this, so nothing under it may wait for the hotplug lock. */
static DEFINE_MUTEX(source_lock);
static struct cpumask hotplugging_cpus;
static const struct opkin_event *event; /* Null unless an event uses the HPET. */
static enum run_mode run_mode;
static bool machine_is_stopping;
static char blocker[sizeof_field(struct opkin_config, reason)]; /* Empty if there is none. */
static bool is_armed;
static s64 jitter;
static u64 period;
static u64 extra_weight;
static u64 armed_at;
static u64 missed_since;
static u64 cpu_time_sampled;

static void redraw(struct work_struct *work);
static DECLARE_DELAYED_WORK(redraw_work, redraw);
static void check(struct work_struct *work);
static DECLARE_DELAYED_WORK(check_work, check);

/* The APIC id to send NMIs to. Negative if none is safe: a CPU that Linux never started may crash on one. */
static int destination(void)
{
	unsigned int cpu;
	u32 only_id;

	for_each_present_cpu(cpu) {
		if (cpu_online(cpu) || cpu_data(cpu).initialized)
			continue;
		only_id = per_cpu(x86_cpu_to_apicid, cpumask_first(cpu_online_mask));
		return num_online_cpus() == 1 && only_id < ALL_CPUS ? (int)only_id : -ENODEV;
	}
	return ALL_CPUS;
}

static void announce(struct opkin_expiry first)
{
	opkin_nmi_expect(first, opkin_comparator_period(period), run_mode == SAMPLING ? period : 0,
			 extra_weight);
}

static int arm(void)
{
	int apic_id = destination();
	int error = apic_id < 0 ? apic_id : opkin_comparator_arm(period, apic_id, announce);

	is_armed = !error;
	armed_at = ktime_get_ns();
	extra_weight = 0;
	return error;
}

static u64 cpu_time_since_armed(void)
{
	return is_armed && run_mode == SAMPLING ? (ktime_get_ns() - armed_at) * num_online_cpus() : 0;
}

static void disarm(void)
{
	opkin_comparator_disarm();
	opkin_nmi_stop_expecting();
	cpu_time_sampled += cpu_time_since_armed();
	is_armed = false;
	missed_since = ktime_get_ns();
}

static bool find_blocker(void)
{
	const void *handler = opkin_nmi_other_handler();

	if (handler)
		snprintf(blocker, sizeof(blocker), "%ps handles unknown NMIs, and could panic on the HPET's",
			 handler);
	else if (opkin_comparator_is_taken())
		strscpy(blocker, "another program has taken the HPET comparator", sizeof(blocker));
	else if (!opkin_unknown_nmi_panics(blocker, sizeof(blocker)))
		blocker[0] = '\0';
	return blocker[0];
}

static bool should_run(void)
{
	return event && run_mode != STOPPED && !machine_is_stopping && !blocker[0] &&
	       cpumask_empty(&hotplugging_cpus);
}

/* Arms or disarms the comparator, to match should_run(). */
static int update(void)
{
	int error = 0;

	if (is_armed && !should_run())
		disarm();
	else if (!is_armed && should_run())
		error = arm();
	if (!is_armed)
		opkin_nmi_drain();
	return error;
}

static void count_missed_expiries(void)
{
	u64 missed = is_armed ? 0 : (ktime_get_ns() - missed_since) / event->period;

	missed_since += missed * event->period;
	preempt_disable();
	opkin_count_missed(missed);
	preempt_enable();
}

/* Polls, because the kernel gives no notification when the HPET becomes unsafe to use. */
static void check(struct work_struct *work)
{
	mutex_lock(&source_lock);
	if (event && run_mode == SAMPLING) {
		count_missed_expiries();
		if (find_blocker() && is_armed)
			pr_notice("samples are being missed: %s\n", blocker);
		if (update())
			pr_notice_once("the HPET cannot be used for now, and samples are being missed\n");
		schedule_delayed_work(&check_work, CHECK_INTERVAL);
	}
	mutex_unlock(&source_lock);
}

static void schedule_redraw(void)
{
	u64 delay =
		max_t(u64, OPKIN_REDRAW_MILLISECONDS * NSEC_PER_MSEC, OPKIN_REDRAW_SAMPLES * event->period);

	schedule_delayed_work(&redraw_work, nsecs_to_jiffies(delay));
}

/* Runs even for a fixed period, since rearming keeps the timetable from drifting away from the HPET. */
static void redraw(struct work_struct *work)
{
	mutex_lock(&source_lock);
	if (event && run_mode == SAMPLING) {
		if (is_armed) {
			disarm();
			extra_weight = period / 2;
		}
		if (event->flags & OPKIN_EVENT_REDRAW) {
			jitter = opkin_next_jitter(jitter, get_random_u32());
			period = opkin_jittered_period(event->period, jitter);
		}
		update();
		schedule_redraw();
	}
	mutex_unlock(&source_lock);
}

static int set_run_mode(enum run_mode wanted)
{
	int error = 0;

	mutex_lock(&source_lock);
	if (event && run_mode != wanted) {
		cpu_time_sampled += cpu_time_since_armed();
		run_mode = wanted;
		period = wanted == TRIAL ? TRIAL_PERIOD : event->period;
		if (wanted == SAMPLING && (event->flags & OPKIN_EVENT_REDRAW))
			period = opkin_initial_period(period);
		missed_since = ktime_get_ns();
		error = wanted != STOPPED && find_blocker() ? -EBUSY : update();
		if (error) {
			run_mode = STOPPED;
		} else if (wanted == SAMPLING) {
			schedule_redraw();
			schedule_delayed_work(&check_work, CHECK_INTERVAL);
		}
	}
	mutex_unlock(&source_lock);
	return error;
}

static int on_power_change(struct notifier_block *notifier, unsigned long action, void *unused);

static struct notifier_block sleep_notifier = { .notifier_call = on_power_change };
static struct notifier_block reboot_notifier = { .notifier_call = on_power_change };

static int on_power_change(struct notifier_block *notifier, unsigned long action, void *unused)
{
	bool wakes = action == PM_POST_SUSPEND || action == PM_POST_HIBERNATION || action == PM_POST_RESTORE;

	mutex_lock(&source_lock);
	machine_is_stopping = notifier == &reboot_notifier || !wakes;
	update();
	mutex_unlock(&source_lock);
	return NOTIFY_OK;
}

static bool every_cpu_has_ticked(const u64 *counts_before)
{
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		if (opkin_nmi_count(cpu) - counts_before[cpu] < TRIAL_NMIS)
			return false;
	}
	return true;
}

/* A hypervisor or an IOMMU can silently drop the message. */
static int self_test(struct opkin_config *config)
{
	u64 *counts_before = kcalloc(nr_cpu_ids, sizeof(*counts_before), GFP_KERNEL);
	unsigned long deadline = jiffies + TRIAL_TIMEOUT;
	unsigned int cpu;
	bool ticks = false;
	int error;

	if (!counts_before)
		return opkin_refuse(config, -ENOMEM, "memory is short");
	for_each_possible_cpu(cpu)
		counts_before[cpu] = opkin_nmi_count(cpu);
	error = set_run_mode(TRIAL);
	while (!error && !ticks && time_before(jiffies, deadline)) {
		msleep(1);
		ticks = every_cpu_has_ticked(counts_before);
	}
	set_run_mode(STOPPED);
	kfree(counts_before);
	if (blocker[0])
		return opkin_refuse(config, error, "%s", blocker);
	if (error == -ENODEV)
		return opkin_refuse(config, error,
				    "the HPET's NMI would also reach a CPU that was never started");
	return ticks ? 0 : opkin_refuse(config, -ENODEV, "the HPET's NMI does not reach every CPU");
}

static int open_for_event(struct opkin_config *config, unsigned int index)
{
	int error;

	if (hrtimer_resolution != 1)
		return opkin_refuse(config, -ENODEV,
				    "the kernel's clock is too coarse to tell the HPET's NMIs by");
	error = opkin_comparator_take(config) ?: opkin_panic_settings_open(config);
	if (error)
		return error;
	error = opkin_nmi_open(index);
	if (error)
		return opkin_refuse(config, error, "the NMI handler cannot be registered");
	register_pm_notifier(&sleep_notifier);
	register_reboot_notifier(&reboot_notifier);
	mutex_lock(&source_lock);
	event = &opkin_session.config.events[index];
	machine_is_stopping = false;
	cpu_time_sampled = 0;
	jitter = 0;
	mutex_unlock(&source_lock);
	return self_test(config);
}

int opkin_hpet_open(struct opkin_config *config)
{
	for (unsigned int index = 0; index < config->event_count; index++) {
		int error =
			config->events[index].source == OPKIN_SOURCE_HPET ? open_for_event(config, index) : 0;

		if (error) {
			config->failed_source = OPKIN_SOURCE_HPET;
			return error;
		}
	}
	return 0;
}

void opkin_hpet_close(void)
{
	set_run_mode(STOPPED);
	cancel_delayed_work_sync(&redraw_work);
	cancel_delayed_work_sync(&check_work);
	if (event) {
		unregister_reboot_notifier(&reboot_notifier);
		unregister_pm_notifier(&sleep_notifier);
	}
	mutex_lock(&source_lock);
	event = NULL;
	mutex_unlock(&source_lock);
	opkin_nmi_close();
	opkin_panic_settings_close();
	opkin_comparator_release();
}

int opkin_hpet_set_sampling(bool on)
{
	return set_run_mode(on ? SAMPLING : STOPPED);
}

void opkin_hpet_hold_for_cpu(unsigned int cpu, bool hold)
{
	mutex_lock(&source_lock);
	if (hold)
		cpumask_set_cpu(cpu, &hotplugging_cpus);
	else
		cpumask_clear_cpu(cpu, &hotplugging_cpus);
	update();
	mutex_unlock(&source_lock);
}

bool opkin_hpet_is_blocked(void)
{
	bool blocked;

	mutex_lock(&source_lock);
	blocked = event && (run_mode == SAMPLING ? blocker[0] : find_blocker());
	mutex_unlock(&source_lock);
	return blocked;
}

void opkin_hpet_totals(struct opkin_coverage *totals)
{
	mutex_lock(&source_lock);
	if (event) {
		unsigned int index = event - opkin_session.config.events;

		totals->events[index].count = cpu_time_sampled + cpu_time_since_armed();
		totals->events[index].running_ns = totals->events[index].count;
	}
	mutex_unlock(&source_lock);
}
