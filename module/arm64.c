// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Reads the registers and stacks of a sample on arm64. */
#include "opkin.h"

#include <asm/cpufeature.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>

/* Room for the frames of the interrupt's own handlers. */
#define MAX_HANDLER_FRAMES 32

bool opkin_pmu_is_nmi(void)
{
	return system_uses_irq_prio_masking();
}

/* In some kernels copy_from_user_nofault() checks its destination under a lock, which may be held. */
int opkin_copy_from_user(void *to, u64 from, u32 size)
{
	unsigned long left = size;

	if (access_ok((void __user *)from, size)) {
		pagefault_disable();
		left = raw_copy_from_user(to, (void __user *)from, size);
		pagefault_enable();
	}
	return left ? -EFAULT : 0;
}

/*
 * The only walk that modules may use starts from here, so it first passes through the handlers. A software
 * event's registers are those of a call, and then they are a frame of that walk too.
 */
void opkin_walk_kernel_stack(struct opkin_sample *sample, struct pt_regs *registers, u64 *frames)
{
	unsigned long *walk = (unsigned long *)frames;
	unsigned int count = stack_trace_save(walk, OPKIN_MAX_KERNEL_FRAMES, 0);
	unsigned int own = 0;

	while (own < min(count, (unsigned int)MAX_HANDLER_FRAMES) &&
	       walk[own] != instruction_pointer(registers))
		own++;
	if (own >= count || own == MAX_HANDLER_FRAMES) {
		sample->flags |= OPKIN_SAMPLE_KERNEL_STACK_CUT;
		return;
	}
	sample->kernel_frames = count - own;
	memmove(frames, frames + own, sample->kernel_frames * sizeof(*frames));
	frames[0] = registers->regs[30];
	sample->flags |= OPKIN_SAMPLE_KERNEL_LINK;
	if (count == OPKIN_MAX_KERNEL_FRAMES)
		sample->flags |= OPKIN_SAMPLE_KERNEL_STACK_CUT;
}

u8 opkin_read_registers(struct pt_regs *user, u64 *values)
{
	static const u8 numbers[OPKIN_USER_REGISTERS] = OPKIN_ARM64_REGISTERS;

	for (unsigned int i = 0; i < OPKIN_USER_REGISTERS; i++)
		values[i] = ((u64 *)&user->user_regs)[numbers[i]];
	return compat_user_mode(user) ? OPKIN_ABI_32 : OPKIN_ABI_64;
}

u64 opkin_thread_pointer(void)
{
	return read_sysreg(tpidr_el0);
}
