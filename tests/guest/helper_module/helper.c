// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * What the guest tests need and user space cannot do. Each is set off by writing a number to a file
 * in /proc/helper.
 *
 * Right answer for `spin`: spin_outer > spin_inner > spin_with_interrupts_off takes 25% of that many
 * milliseconds, and spin_outer > spin_inner > spin_with_interrupts_on takes 75%.
 */
#include <asm/apic.h>
#include <asm/irq_vectors.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/random.h>
#include <linux/slab.h>

#define KEEP __attribute__((noipa))

static __always_inline void spin(unsigned long turns)
{
	for (volatile unsigned long turn = 0; turn < turns; turn++)
		;
}

static KEEP void spin_with_interrupts_off(unsigned long turns)
{
	spin(turns);
}

static KEEP void spin_with_interrupts_on(unsigned long turns)
{
	spin(turns);
}

static KEEP void spin_inner(unsigned long turns)
{
	local_irq_disable();
	spin_with_interrupts_off(turns);
	local_irq_enable();
	spin_with_interrupts_on(3 * turns);
	barrier(); /* No tail call. */
}

static KEEP void spin_outer(unsigned int milliseconds)
{
	const u64 end = ktime_get_ns() + (u64)milliseconds * NSEC_PER_MSEC;

	/* Rounds vary in length, so that no period of sampling can keep step with them. */
	while (ktime_get_ns() < end) {
		spin_inner(10000 + get_random_u32() % 20000);
		cond_resched();
	}
}

/* NMIs that no handler has reason to claim. */
static void send_nmis(unsigned int count)
{
	while (count--) {
		apic->send_IPI_mask(cpumask_of(get_cpu()), NMI_VECTOR);
		put_cpu();
		msleep(1);
	}
}

static unsigned long interrupt_ns;
module_param(interrupt_ns, ulong, 0644);

static KEEP void spin_in_interrupt(void)
{
	const u64 start = ktime_get_ns();

	spin(100000 + get_random_u32() % 200000);
	interrupt_ns += ktime_get_ns() - start;
}

static void on_softirq(struct tasklet_struct *unused)
{
	spin_in_interrupt();
	barrier();
}

static DECLARE_TASKLET(softirq_work, on_softirq);

static enum hrtimer_restart on_timer_for_softirq(struct hrtimer *timer)
{
	tasklet_schedule(&softirq_work);
	hrtimer_forward_now(timer, 3370000);
	return HRTIMER_RESTART;
}

static enum hrtimer_restart on_timer_for_hardirq(struct hrtimer *timer)
{
	spin_in_interrupt();
	hrtimer_forward_now(timer, 3370000);
	return HRTIMER_RESTART;
}

/* Sleeps meanwhile, so the CPU is otherwise idle. Right answer: spin_in_interrupt takes `interrupt_ns`. */
static void load_with_interrupts(unsigned int milliseconds,
				 enum hrtimer_restart (*on_timer)(struct hrtimer *))
{
	static struct hrtimer timer;

	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	timer.function = on_timer;
	hrtimer_start(&timer, NSEC_PER_MSEC, HRTIMER_MODE_REL);
	msleep(milliseconds);
	hrtimer_cancel(&timer);
	tasklet_kill(&softirq_work);
}

static void load_with_softirqs(unsigned int milliseconds)
{
	load_with_interrupts(milliseconds, on_timer_for_softirq);
}

static void load_with_hardirqs(unsigned int milliseconds)
{
	load_with_interrupts(milliseconds, on_timer_for_hardirq);
}

static void warn(unsigned int number)
{
	WARN_ON(number);
}

static void overrun_allocation(unsigned int size)
{
	volatile char *bytes = kmalloc(size, GFP_KERNEL);

	OPTIMIZER_HIDE_VAR(bytes);
	if (bytes)
		bytes[size] = 0;
	kfree((void *)bytes);
}

static ssize_t on_write(struct file *file, const char __user *text, size_t size, loff_t *position)
{
	void (*action)(unsigned int number) = pde_data(file_inode(file));
	unsigned int number;
	int error = kstrtouint_from_user(text, size, 10, &number);

	if (error)
		return error;
	action(number);
	return size;
}

static const struct proc_ops operations = { .proc_write = on_write };
static struct proc_dir_entry *folder;

static int __init helper_init(void)
{
	folder = proc_mkdir("helper", NULL);
	if (!folder)
		return -ENOMEM;
	proc_create_data("spin", 0200, folder, &operations, spin_outer);
	proc_create_data("nmi", 0200, folder, &operations, send_nmis);
	proc_create_data("softirq", 0200, folder, &operations, load_with_softirqs);
	proc_create_data("hardirq", 0200, folder, &operations, load_with_hardirqs);
	proc_create_data("warn", 0200, folder, &operations, warn);
	proc_create_data("overrun", 0200, folder, &operations, overrun_allocation);
	return 0;
}
module_init(helper_init);

static void __exit helper_exit(void)
{
	proc_remove(folder);
}
module_exit(helper_exit);

MODULE_DESCRIPTION("Known behaviour in the kernel, for opkin's guest tests");
MODULE_LICENSE("Dual MIT/GPL");
