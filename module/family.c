// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Follows chosen processes and their descendants, and adds up their CPU time. */
#include "opkin.h"

#include <linux/bitmap.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

/* A bit for each global pid: whether its latest process is followed. Null without OPKIN_CONFIG_FAMILY. */
static unsigned long *followed;
static DEFINE_PER_CPU(u64, family_run_time);

int opkin_family_open(struct opkin_config *config)
{
	unsigned int cpu;

	if (!(config->flags & OPKIN_CONFIG_FAMILY))
		return 0;
	for_each_possible_cpu(cpu)
		per_cpu(family_run_time, cpu) = 0;
	followed = vzalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long));
	return followed ? 0 : opkin_refuse(config, -ENOMEM, "the table of pids could not be made");
}

/* Call only after all probes and sample handlers have finished. */
void opkin_family_close(void)
{
	vfree(followed);
	followed = NULL;
}

int opkin_family_follow(unsigned long pid)
{
	struct task_struct *task;

	if (!followed || pid >= PID_MAX_LIMIT)
		return -EINVAL;
	rcu_read_lock();
	task = pid_task(find_pid_ns(pid, opkin_session.pid_namespace), PIDTYPE_TGID);
	if (task)
		set_bit(task->tgid, followed);
	rcu_read_unlock();
	return task ? 0 : -ESRCH;
}

bool opkin_is_followed(struct task_struct *task)
{
	return !followed || test_bit(task->tgid, followed);
}

bool opkin_family_inherit(struct task_struct *task)
{
	if (!followed || !thread_group_leader(task))
		return opkin_is_followed(task);
	if (!opkin_is_followed(current))
		return test_and_clear_bit(task->tgid, followed);
	set_bit(task->tgid, followed);
	return true;
}

void opkin_family_charge(struct task_struct *task, u64 run_time)
{
	if (opkin_is_followed(task))
		this_cpu_add(family_run_time, run_time);
}

u64 opkin_family_run_time(void)
{
	unsigned int cpu;
	u64 total = 0;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(per_cpu(family_run_time, cpu));
	return total;
}
