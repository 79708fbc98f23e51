// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Sets up and tears down everything for one recorder, and handles CPU hotplug. */
#include "opkin.h"

#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/pid_namespace.h>

struct opkin_session opkin_session;

/* 0 until registered. */
static int prepare_state;
static int online_state;

static int on_cpu_prepare(unsigned int cpu)
{
	int error = opkin_ring_create(cpu);

	if (!error)
		opkin_hpet_hold_for_cpu(cpu, true);
	return error;
}

static int on_cpu_online(unsigned int cpu)
{
	opkin_counters_cpu_changed(cpu);
	opkin_hpet_hold_for_cpu(cpu, false);
	return 0;
}

static int on_cpu_offline(unsigned int cpu)
{
	opkin_hpet_hold_for_cpu(cpu, true);
	return 0;
}

/* Also called if the CPU failed to come online. */
static int on_cpu_dead(unsigned int cpu)
{
	opkin_counters_cpu_changed(cpu);
	opkin_hpet_hold_for_cpu(cpu, false);
	return 0;
}

static void stop_following_cpus(void)
{
	cpus_read_lock();
	if (online_state)
		cpuhp_remove_state_nocalls_cpuslocked(online_state);
	if (prepare_state)
		cpuhp_remove_state_nocalls_cpuslocked(prepare_state);
	cpus_read_unlock();
	online_state = 0;
	prepare_state = 0;
}

static int follow_cpus(struct opkin_config *config)
{
	unsigned int cpu;
	int state = 0;

	cpus_read_lock();
	/* Before Linux 6.10, on_cpu_prepare() would not be called for those that are online already. */
	for_each_online_cpu(cpu)
		state = state ?: opkin_ring_create(cpu);
	state = state
			?: cpuhp_setup_state_nocalls_cpuslocked(CPUHP_BP_PREPARE_DYN, "opkin:prepare",
								on_cpu_prepare, on_cpu_dead);
	if (state > 0) {
		prepare_state = state;
		state = cpuhp_setup_state_cpuslocked(CPUHP_AP_ONLINE_DYN, "opkin:online", on_cpu_online,
						     on_cpu_offline);
	}
	cpus_read_unlock();
	if (state < 0)
		return opkin_refuse(config, state, "the rings could not be made");
	online_state = state;
	return 0;
}

static int choose_cgroup(struct opkin_config *config)
{
	struct cgroup *cgroup;

	if (!(config->flags & OPKIN_CONFIG_CGROUP))
		return 0;
	cgroup = cgroup_get_from_fd(config->cgroup_fd);
	if (IS_ERR(cgroup))
		return opkin_refuse(config, PTR_ERR(cgroup), "the descriptor is not a cgroup of the v2 tree");
	opkin_session.cgroup = cgroup;
	return 0;
}

int opkin_session_open(struct opkin_config *config)
{
	int error;

	opkin_session.config = *config;
	opkin_session.pid_namespace = get_pid_ns(task_active_pid_ns(current));
	error = choose_cgroup(config);
	error = error ?: opkin_family_open(config);
	error = error ?: follow_cpus(config);
	error = error ?: opkin_counters_open(config);
	error = error ?: opkin_hpet_open(config);
	error = error ?: opkin_tasks_open(config);
	if (error)
		opkin_session_close();
	return error;
}

/* Each close function is safe to call even if its open function was not. */
void opkin_session_close(void)
{
	/* Order matters: the HPET needs the hotplug callbacks, and they would wake the counters. */
	opkin_hpet_close();
	stop_following_cpus();
	opkin_counters_close();
	opkin_tasks_close();
	opkin_family_close();
	opkin_python_close();
	opkin_rings_destroy();
	if (opkin_session.cgroup)
		cgroup_put(opkin_session.cgroup);
	put_pid_ns(opkin_session.pid_namespace);
	memset(&opkin_session, 0, sizeof(opkin_session));
}

int opkin_session_set_sampling(bool on)
{
	int error = opkin_hpet_set_sampling(on);

	if (!error)
		opkin_counters_set_sampling(on);
	return error;
}

void opkin_session_totals(struct opkin_coverage *totals, bool is_exact)
{
	opkin_counters_totals(totals, is_exact);
	opkin_hpet_totals(totals);
}
