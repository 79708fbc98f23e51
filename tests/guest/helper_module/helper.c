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
#include <asm/nmi.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/kprobes.h>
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

static void send_nmi(void)
{
	apic->send_IPI_mask(cpumask_of(get_cpu()), NMI_VECTOR);
	put_cpu();
}

/* NMIs that no handler has reason to claim. */
static void send_nmis(unsigned int count)
{
	while (count--) {
		send_nmi();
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

/*
 * A backtrace (sysrq-l) takes the first NMI that comes, whoever sent it, and its own then arrives with
 * nobody to claim it. These make the same swap, at the worst moments.
 */
enum swap_state { LEAVES_NMIS, WANTS_NMI, OWES_NMI };
static DEFINE_PER_CPU(enum swap_state, swap_state);
static unsigned int swapped_nmis;
module_param(swapped_nmis, uint, 0444);

static int take_nmi(unsigned int type, struct pt_regs *registers)
{
	if (this_cpu_read(swap_state) != WANTS_NMI)
		return NMI_DONE;
	this_cpu_write(swap_state, OWES_NMI);
	swapped_nmis++;
	return NMI_HANDLED;
}

/* Not mdelay, whose calibration is far off on a busy host. */
static void busy_wait(unsigned int milliseconds)
{
	const u64 end = ktime_get_ns() + (u64)milliseconds * NSEC_PER_MSEC;

	while (ktime_get_ns() < end)
		cpu_relax();
}

static void return_nmi_after(unsigned int milliseconds)
{
	busy_wait(milliseconds);
	this_cpu_write(swap_state, LEAVES_NMIS);
	send_nmi();
	busy_wait(1);
}

/* With preemption off throughout, like the sender of a backtrace. */
static void swap_one_nmi(unsigned int milliseconds)
{
	preempt_disable();
	this_cpu_write(swap_state, WANTS_NMI);
	while (this_cpu_read(swap_state) == WANTS_NMI)
		cpu_relax();
	return_nmi_after(milliseconds);
	preempt_enable();
}

static unsigned int redraw_delay;

/* If interrupts are on, this is no NMI: opkin.ko has just stopped the comparator and counted its expiries. */
static int on_expiries_counted(struct kretprobe_instance *instance, struct pt_regs *registers)
{
	if (!(registers->flags & X86_EFLAGS_IF))
		return 0;
	if (this_cpu_read(swap_state) == OWES_NMI)
		return_nmi_after(redraw_delay);
	this_cpu_write(swap_state, WANTS_NMI);
	return 0;
}

static struct kretprobe redraw_probe = { .kp.symbol_name = "opkin_comparator_expiries",
					 .handler = on_expiries_counted };

static void swap_nmis_at_redraws(unsigned int milliseconds)
{
	redraw_delay = milliseconds;
	WARN_ON(register_kretprobe(&redraw_probe));
}

static int panic_on_nmi(unsigned int type, struct pt_regs *registers)
{
	nmi_panic(registers, "the helper's watchdog saw an unknown NMI");
	return NMI_HANDLED;
}

/* As the drivers ipmi_watchdog and hpwdt do. */
static void set_watchdog(unsigned int on)
{
	if (on)
		register_nmi_handler(NMI_UNKNOWN, panic_on_nmi, 0, "helper");
	else
		unregister_nmi_handler(NMI_UNKNOWN, "helper");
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
	proc_create_data("swap_one_nmi", 0200, folder, &operations, swap_one_nmi);
	proc_create_data("swap_nmis_at_redraws", 0200, folder, &operations, swap_nmis_at_redraws);
	proc_create_data("watchdog", 0200, folder, &operations, set_watchdog);
	proc_create_data("warn", 0200, folder, &operations, warn);
	proc_create_data("overrun", 0200, folder, &operations, overrun_allocation);
	return register_nmi_handler(NMI_LOCAL, take_nmi, 0, "helper");
}
module_init(helper_init);

static void __exit helper_exit(void)
{
	proc_remove(folder);
	if (redraw_delay)
		unregister_kretprobe(&redraw_probe);
	set_watchdog(0);
	unregister_nmi_handler(NMI_LOCAL, "helper");
}
module_exit(helper_exit);

MODULE_DESCRIPTION("Known behaviour in the kernel, for opkin's guest tests");
MODULE_LICENSE("Dual MIT/GPL");
