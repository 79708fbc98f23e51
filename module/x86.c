// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Reads the registers and stacks of a sample on x86-64. */
#include "opkin.h"

#include <asm/unwind.h>
#include <linux/uaccess.h>

bool opkin_pmu_is_nmi(void)
{
	return true;
}

int opkin_copy_from_user(void *to, u64 from, u32 size)
{
	return copy_from_user_nmi(to, (void __user *)from, size) ? -EFAULT : 0;
}

void opkin_walk_kernel_stack(struct opkin_sample *sample, struct pt_regs *registers, u64 *frames)
{
	struct unwind_state state;

	unwind_start(&state, current, registers, NULL);
	for (; !unwind_done(&state); unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);
		struct pt_regs *entry = unwind_get_entry_regs(&state, NULL);

		/* Whole, though ORC notes an error on passing through BPF code. */
		if (entry && user_mode(entry))
			return;
		if (!address || sample->kernel_frames == OPKIN_MAX_KERNEL_FRAMES)
			break;
		frames[sample->kernel_frames++] = address;
	}
	if (unwind_error(&state) || sample->kernel_frames == OPKIN_MAX_KERNEL_FRAMES)
		sample->flags |= OPKIN_SAMPLE_KERNEL_STACK_CUT;
}

u8 opkin_read_registers(struct pt_regs *user, u64 *values)
{
	const u64 in_order[OPKIN_USER_REGISTERS] = {
		user->ax,  user->dx,  user->cx,	 user->bx,  user->si,  user->di,
		user->bp,  user->sp,  user->r8,	 user->r9,  user->r10, user->r11,
		user->r12, user->r13, user->r14, user->r15, user->ip,
	};

	memcpy(values, in_order, sizeof(in_order));
	return user_64bit_mode(user) ? OPKIN_ABI_64 : OPKIN_ABI_32;
}

u64 opkin_thread_pointer(void)
{
	return current->thread.fsbase;
}
