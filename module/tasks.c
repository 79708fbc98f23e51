// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Writes a record for each clone, fork, vfork, exec and exit, from the scheduler's tracepoints. */
#include "opkin.h"

#include <asm/syscall.h>
#include <linux/binfmts.h>
#include <linux/fs_struct.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>
#include <linux/version.h>

u32 opkin_id_of(struct task_struct *task, enum pid_type type)
{
	u32 id = __task_pid_nr_ns(task, type, opkin_session.pid_namespace);

	return !id && !pid_alive(task) ? OPKIN_REAPED : id;
}

u64 opkin_cgroup_of(struct task_struct *task)
{
	u64 id;

	rcu_read_lock();
	id = cgroup_id(task_dfl_cgroup(task));
	rcu_read_unlock();
	return id;
}

bool opkin_current_is_profiled(void)
{
	bool inside;

	rcu_read_lock();
	inside = !opkin_session.cgroup || task_under_cgroup_hierarchy(current, opkin_session.cgroup);
	rcu_read_unlock();
	return inside && opkin_is_followed(current);
}

static void write_record(u16 type, const void *record, u32 size)
{
	struct opkin_slot slot;

	if (opkin_ring_reserve(&slot, size, false)) {
		memcpy(slot.record, record, size);
		opkin_ring_commit(&slot, type, size);
	}
}

/* Takes no task lock. At worst, a name that is being changed comes out mixed. */
static void copy_comm(char *destination, struct task_struct *task)
{
	strscpy_pad(destination, task->comm, OPKIN_COMM_SIZE);
}

/* Takes no lock: the parent may be exiting, and then its root counts as another. */
static u32 root_flag(struct task_struct *task)
{
	struct fs_struct *parents;
	struct path root;
	bool same;

	rcu_read_lock();
	parents = READ_ONCE(rcu_dereference(task->real_parent)->fs);
	same = parents && task->fs && !copy_from_kernel_nofault(&root, &parents->root, sizeof(root)) &&
	       path_equal(&root, &task->fs->root);
	rcu_read_unlock();
	return same ? 0 : OPKIN_TASK_OWN_ROOT;
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 18, 0)
static void on_new_task(void *unused, struct task_struct *task, u64 clone_flags)
#else
static void on_new_task(void *unused, struct task_struct *task, unsigned long clone_flags)
#endif
{
	struct opkin_create record = {
		.creator_pid = opkin_id_of(current, PIDTYPE_TGID),
		.creator_tid = opkin_id_of(current, PIDTYPE_PID),
		.pid = opkin_id_of(task, PIDTYPE_TGID),
		.tid = opkin_id_of(task, PIDTYPE_PID),
		.clone_flags = clone_flags,
		.cgroup = opkin_cgroup_of(task),
		.system_call = current->flags & PF_KTHREAD ? OPKIN_NO_SYSTEM_CALL
							   : syscall_get_nr(current, task_pt_regs(current)),
		.flags = task->flags & PF_KTHREAD ? OPKIN_CREATE_KERNEL_THREAD : 0,
	};
	u16 type = OPKIN_RECORD_FORK;

	if (!opkin_family_inherit(task) || !record.tid)
		return;
	if (clone_flags & CLONE_VFORK)
		type = OPKIN_RECORD_VFORK;
	else if (clone_flags & CLONE_VM)
		type = OPKIN_RECORD_CLONE;
	copy_comm(record.comm, task);
	write_record(type, &record, sizeof(record));
}

/* Only as far as arg_end: the environment, which follows, is never read. */
static u32 command_line_size(struct mm_struct *memory)
{
	if (!(opkin_session.config.flags & OPKIN_CONFIG_COMMAND_LINES) || !opkin_current_is_profiled())
		return 0;
	return min_t(unsigned long, memory->arg_end - memory->arg_start, OPKIN_MAX_ARGUMENTS);
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_global_tid,
		    struct linux_binprm *program)
{
	struct opkin_exec record = {
		.pid = opkin_id_of(task, PIDTYPE_PID),
		.cgroup = opkin_cgroup_of(task),
		.arguments_size = command_line_size(task->mm),
		.flags = root_flag(task),
	};
	struct opkin_slot slot;

	if (!opkin_is_followed(task))
		return;
	if (old_global_tid == task->pid)
		record.old_tid = record.pid;
	else if (!opkin_session.pid_namespace->level)
		record.old_tid = old_global_tid;
	copy_comm(record.comm, task);
	if (!record.pid || !opkin_ring_reserve(&slot, sizeof(record) + record.arguments_size, false))
		return;
	if (record.arguments_size &&
	    copy_from_user_nofault(slot.record + sizeof(record), (void __user *)task->mm->arg_start,
				   record.arguments_size))
		record.arguments_size = 0;
	memcpy(slot.record, &record, sizeof(record));
	opkin_ring_commit(&slot, OPKIN_RECORD_EXEC, sizeof(record) + record.arguments_size);
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0)
static void on_exit(void *unused, struct task_struct *task, bool is_last_thread)
#else
static void on_exit(void *unused, struct task_struct *task)
#endif
{
	struct opkin_exit record = {
		.pid = opkin_id_of(task, PIDTYPE_TGID),
		.tid = opkin_id_of(task, PIDTYPE_PID),
		.wait_status = task->signal->flags & SIGNAL_GROUP_EXIT ? task->signal->group_exit_code
								       : task->exit_code,
		.flags = root_flag(task),
		.cgroup = opkin_cgroup_of(task),
	};

	if (record.tid && opkin_is_followed(task))
		write_record(OPKIN_RECORD_EXIT, &record, sizeof(record));
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 8, 0)
static void on_run_time(void *unused, struct task_struct *task, u64 run_time)
#else
static void on_run_time(void *unused, struct task_struct *task, u64 run_time, u64 virtual_run_time)
#endif
{
	opkin_family_charge(task, run_time);
}

/* The exit probe is registered first, so that every task seen to start is also seen to end. */
static struct probe {
	const char *name;
	void *function;
	u32 needed_flags;
	struct tracepoint *tracepoint;
	bool attached;
} probes[] = {
	{ "sched_process_exit", on_exit },
	{ "sched_process_exec", on_exec },
	{ "task_newtask", on_new_task },
	{ "sched_stat_runtime", on_run_time, OPKIN_CONFIG_FAMILY },
};

/* These tracepoints are not exported, but can be found by name. */
static void note_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	for (struct probe *probe = probes; probe < probes + ARRAY_SIZE(probes); probe++) {
		if (!strcmp(tracepoint->name, probe->name))
			probe->tracepoint = tracepoint;
	}
}

int opkin_tasks_open(struct opkin_config *config)
{
	for_each_kernel_tracepoint(note_tracepoint, NULL);
	for (struct probe *probe = probes; probe < probes + ARRAY_SIZE(probes); probe++) {
		int error = -ENOENT;

		if (probe->needed_flags & ~config->flags)
			continue;
		if (probe->tracepoint)
			error = tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
		if (error)
			return opkin_refuse(config, error, "the tracepoint %s cannot be used", probe->name);
		probe->attached = true;
	}
	return 0;
}

/* Its RCU grace period also waits for any sample handler that is still running. */
void opkin_tasks_close(void)
{
	for (struct probe *probe = probes; probe < probes + ARRAY_SIZE(probes); probe++) {
		if (probe->attached)
			tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
		probe->attached = false;
	}
	tracepoint_synchronize_unregister();
}
