// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* /dev/opkin: its permission check and file operations. */
#include "opkin.h"

#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

/* Never hold this across a copy to or from user space: a fault takes mmap_lock, which mmap holds. */
static DEFINE_MUTEX(recorder_lock);
static bool is_open;
static bool is_configured;

static int opkin_open(struct inode *inode, struct file *file)
{
	int error;

	if (!perfmon_capable())
		return -EPERM;
	error = security_locked_down(LOCKDOWN_PERF);
	if (error)
		return error;
	/* This also waits for the release of a recorder that has just been killed. */
	if (mutex_lock_killable(&recorder_lock))
		return -EINTR;
	error = is_open ? -EBUSY : 0;
	is_open = true;
	mutex_unlock(&recorder_lock);
	return error ?: nonseekable_open(inode, file);
}

static int opkin_release(struct inode *inode, struct file *file)
{
	mutex_lock(&recorder_lock);
	if (is_configured)
		opkin_session_close();
	is_configured = false;
	is_open = false;
	mutex_unlock(&recorder_lock);
	return 0;
}

static int copy_out(void __user *destination, const void *source, size_t size)
{
	return copy_to_user(destination, source, size) ? -EFAULT : 0;
}

static int configure(void __user *argument)
{
	struct opkin_config *config = memdup_user(argument, sizeof(*config));
	int error;

	if (IS_ERR(config))
		return PTR_ERR(config);
	config->failed_source = 0;
	memset(config->reason, 0, sizeof(config->reason));

	mutex_lock(&recorder_lock);
	if (is_configured)
		error = opkin_refuse(config, -EBUSY, "the device is already configured");
	else
		error = opkin_check_config(config) ?: opkin_session_open(config);
	if (!error)
		smp_store_release(&is_configured, true);
	mutex_unlock(&recorder_lock);

	if (error)
		error = copy_out(argument, config, sizeof(*config)) ?: error;
	kfree(config);
	return error;
}

static int set_sampling(bool on)
{
	int error;

	mutex_lock(&recorder_lock);
	error = opkin_session_set_sampling(on);
	mutex_unlock(&recorder_lock);
	return error;
}

static int get_status(void __user *argument)
{
	struct opkin_status status = {};

	opkin_rings_status(&status);
	return copy_out(argument, &status, sizeof(status));
}

static int get_totals(void __user *argument)
{
	struct opkin_coverage coverage = {};
	struct opkin_totals totals;

	opkin_session_totals(&coverage, true);
	for (unsigned int index = 0; index < OPKIN_MAX_EVENTS; index++) {
		totals.events[index].count = coverage.events[index].count;
		totals.events[index].running_ns = coverage.events[index].running_ns;
	}
	return copy_out(argument, &totals, sizeof(totals));
}

static int get_coverage(void __user *argument)
{
	struct opkin_coverage coverage = {};

	opkin_session_totals(&coverage, false);
	return copy_out(argument, &coverage, sizeof(coverage));
}

static int watch_python(void __user *argument)
{
	struct opkin_watched_python watched;

	return copy_from_user(&watched, argument, sizeof(watched)) ? -EFAULT : opkin_python_watch(&watched);
}

/* Once true it stays so until the release, which cannot run during another call on the file. */
static bool has_session(void)
{
	return smp_load_acquire(&is_configured);
}

static long opkin_ioctl(struct file *file, unsigned int command, unsigned long value)
{
	void __user *argument = (void __user *)value;

	switch (command) {
	case OPKIN_GET_VERSION:
		return put_user(OPKIN_INTERFACE_VERSION, (u32 __user *)argument);
	case OPKIN_CONFIGURE:
		return configure(argument);
	case OPKIN_START:
	case OPKIN_STOP:
		return has_session() && !value ? set_sampling(command == OPKIN_START) : -EINVAL;
	case OPKIN_GET_STATUS:
		return has_session() ? get_status(argument) : -EINVAL;
	case OPKIN_GET_TOTALS:
		return has_session() ? get_totals(argument) : -EINVAL;
	case OPKIN_GET_COVERAGE:
		return has_session() ? get_coverage(argument) : -EINVAL;
	case OPKIN_GET_PMU_IS_NMI:
		return put_user(opkin_pmu_is_nmi(), (u32 __user *)argument);
	case OPKIN_FOLLOW:
		return has_session() ? opkin_family_follow(value) : -EINVAL;
	case OPKIN_GET_RUN_TIME:
		return has_session() ? put_user(opkin_family_run_time(), (u64 __user *)argument) : -EINVAL;
	case OPKIN_GET_HPET_BLOCKED:
		return has_session() ? put_user(opkin_hpet_is_blocked(), (u32 __user *)argument) : -EINVAL;
	case OPKIN_WATCH_PYTHON:
		return has_session() ? watch_python(argument) : -EINVAL;
	case OPKIN_FORGET_PYTHON_CODE:
		opkin_python_forget_code();
		return 0;
	default:
		return -ENOTTY;
	}
}

static int opkin_mmap(struct file *file, struct vm_area_struct *area)
{
	return has_session() ? opkin_ring_map(area) : -EINVAL;
}

static __poll_t opkin_poll(struct file *file, poll_table *table)
{
	opkin_rings_poll_wait(file, table);
	return has_session() && opkin_rings_have_records() ? EPOLLIN | EPOLLRDNORM : 0;
}

static const struct file_operations opkin_operations = {
	.owner = THIS_MODULE,
	.open = opkin_open,
	.release = opkin_release,
	.unlocked_ioctl = opkin_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = opkin_mmap,
	.poll = opkin_poll,
};

static struct miscdevice opkin_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "opkin",
	.fops = &opkin_operations,
	.mode = 0666, /* opkin_open() checks for CAP_PERFMON, so root is not needed. */
};
module_misc_device(opkin_device);

MODULE_DESCRIPTION("Sampling and task records for the opkin profiler");
MODULE_LICENSE("Dual MIT/GPL");
