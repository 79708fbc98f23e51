// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Writes a sample. This runs in NMI context: it allocates nothing, takes no lock and cannot fault. */
#include "opkin.h"

#include <asm/unwind.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#define opkin_read_user(stack, to, from, size) copy_from_user_nmi(to, (void __user *)(from), size)
#include "opkin_stack_pages.h"

#define MAX_MORE_STACK                                                                                       \
	((1 + OPKIN_MAX_USER_FRAMES) * sizeof(u64) + sizeof(struct opkin_stack_pages) +                      \
	 OPKIN_MAX_STACK_PAGES * OPKIN_STACK_PAGE_SIZE)

/* Interrupts and softirqs count as work even on an idle CPU. They run on a separate stack. */
static bool is_idling(struct pt_regs *registers)
{
	return is_idle_task(current) &&
	       (opkin_session.config.version < 2 || object_is_on_stack((void *)registers->sp));
}

bool opkin_wants_sample(unsigned int event, struct pt_regs *registers)
{
	u32 mode = user_mode(registers) ? OPKIN_EVENT_USER : OPKIN_EVENT_KERNEL;

	return (opkin_session.config.events[event].flags & mode) && !is_idling(registers) &&
	       opkin_current_is_profiled();
}

/* Returns the bytes written. */
static u32 write_kernel_stack(struct opkin_sample *sample, struct pt_regs *registers, u64 *frames)
{
	struct unwind_state state;

	unwind_start(&state, current, registers, NULL);
	for (; !unwind_done(&state); unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);

		if (!address || sample->kernel_frames == OPKIN_MAX_KERNEL_FRAMES)
			break;
		frames[sample->kernel_frames++] = address;
	}

	if (unwind_error(&state) || sample->kernel_frames == OPKIN_MAX_KERNEL_FRAMES)
		sample->flags |= OPKIN_SAMPLE_KERNEL_STACK_CUT;
	return sample->kernel_frames * sizeof(*frames);
}

static struct pt_regs *user_registers(struct pt_regs *interrupted)
{
	struct pt_regs *saved = task_pt_regs(current);

	if (user_mode(interrupted))
		return interrupted;
	if (!current->mm || (current->flags & (PF_KTHREAD | PF_IO_WORKER)))
		return NULL;
	/* During kernel entry and exit, the saved registers are incomplete. */
	if (interrupted->sp > (unsigned long)saved && interrupted->sp <= (unsigned long)(saved + 1))
		return NULL;
	return user_mode(saved) ? saved : NULL;
}

/* Returns the bytes written. */
static u32 write_user_stack(struct opkin_sample *sample, struct pt_regs *user, void *destination)
{
	const u64 values[OPKIN_USER_REGISTERS] = {
		user->ax,  user->dx,  user->cx,	 user->bx,  user->si,  user->di,
		user->bp,  user->sp,  user->r8,	 user->r9,  user->r10, user->r11,
		user->r12, user->r13, user->r14, user->r15, user->ip,
	};
	u32 wanted = opkin_session.config.stack_size;
	u32 copied = 0;

	memcpy(destination, values, sizeof(values));
	destination += sizeof(values);
	/* Copy a page at a time, since the stack may end before `wanted` bytes. */
	while (copied < wanted) {
		unsigned long from = user->sp + copied;
		u32 piece = min_t(u32, wanted - copied, PAGE_SIZE - offset_in_page(from));

		if (copy_from_user_nmi(destination + copied, (void __user *)from, piece))
			break;
		copied += piece;
	}
	sample->user_abi = user_64bit_mode(user) ? OPKIN_ABI_64 : OPKIN_ABI_32;
	sample->stack_size = copied;
	return sizeof(values) + copied;
}

/* Returns the bytes written. */
static u32 write_user_frames(struct opkin_sample *sample, struct pt_regs *user, u64 *destination)
{
	u32 word = user_64bit_mode(user) ? 8 : 4;
	u64 frame = word == 8 ? user->bp : (u32)user->bp;
	u64 count = 0;

	while (frame && count < OPKIN_MAX_USER_FRAMES) {
		u64 address = 0, next = 0;

		if (opkin_read_user(NULL, &next, frame, word) ||
		    opkin_read_user(NULL, &address, frame + word, word))
			break;
		destination[++count] = address;
		frame = next;
	}
	destination[0] = count;
	sample->flags |= OPKIN_SAMPLE_USER_FRAMES;
	return (1 + count) * sizeof(u64);
}

/* Returns the bytes written. */
static u32 write_stack_pages(struct opkin_sample *sample, struct pt_regs *user,
			     struct opkin_stack_pages *pages)
{
	struct opkin_user_stack stack = {
		.pointer = user->sp,
		.thread_pointer = current->thread.fsbase,
		.main_stack_end = current->mm ? current->mm->start_stack : 0,
		.window = opkin_session.config.stack_size,
	};
	u32 count;

	if (!opkin_copy_stack_pages(pages, (char *)(pages + 1), &stack))
		return 0;
	sample->flags |= OPKIN_SAMPLE_STACK_PAGES;
	/* The reader can write to the ring. */
	count = min_t(u32, READ_ONCE(pages->count), OPKIN_MAX_STACK_PAGES);
	return sizeof(*pages) + count * OPKIN_STACK_PAGE_SIZE;
}

void opkin_record_sample(unsigned int event, struct pt_regs *registers, u64 weight)
{
	const struct opkin_config *config = &opkin_session.config;
	bool kernel_stack = (config->flags & OPKIN_CONFIG_KERNEL_STACK) && !user_mode(registers);
	struct pt_regs *user = config->flags & OPKIN_CONFIG_USER_STACK ? user_registers(registers) : NULL;
	bool more_stack = user && (config->flags & OPKIN_CONFIG_MORE_STACK);
	struct opkin_sample sample = {
		.pid = opkin_id_of(current, PIDTYPE_TGID),
		.tid = opkin_id_of(current, PIDTYPE_PID),
		.address = instruction_pointer(registers),
		.weight = weight,
		.cgroup = opkin_cgroup_of(current),
		.event = event,
		.mode = user_mode(registers) ? OPKIN_MODE_USER : OPKIN_MODE_KERNEL,
	};
	u32 size = sizeof(sample);
	u32 python_size = 0;
	const struct opkin_python_stack *python = more_stack ? opkin_python_take_stack(&python_size) : NULL;
	struct opkin_slot slot;

	size += kernel_stack ? OPKIN_MAX_KERNEL_FRAMES * sizeof(u64) : 0;
	size += user ? OPKIN_USER_REGISTERS * sizeof(u64) + config->stack_size : 0;
	size += more_stack ? MAX_MORE_STACK + python_size : 0;
	if (!opkin_ring_reserve(&slot, size, true))
		goto release;
	size = sizeof(sample);
	if (kernel_stack)
		size += write_kernel_stack(&sample, registers, slot.record + size);
	if (user)
		size += write_user_stack(&sample, user, slot.record + size);
	if (more_stack) {
		size = ALIGN(size, 8);
		size += write_user_frames(&sample, user, slot.record + size);
		if (python_size) {
			memcpy(slot.record + size, python, python_size);
			size += python_size;
			sample.flags |= OPKIN_SAMPLE_PYTHON_STACK;
		}
		size += write_stack_pages(&sample, user, slot.record + size);
	}
	memcpy(slot.record, &sample, sizeof(sample));
	opkin_ring_commit(&slot, OPKIN_RECORD_SAMPLE, size);
release:
	if (python)
		opkin_python_release_stack();
}
