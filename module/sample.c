// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Writes a sample. This may run in NMI context: it allocates nothing, takes no lock and cannot fault. */
#include "opkin.h"

#include <linux/sched/task_stack.h>
#include <linux/mm.h>

#define opkin_read_user(stack, to, from, size) opkin_copy_from_user(to, from, size)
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

static bool is_in_wanted_mode(unsigned int event, struct pt_regs *registers)
{
	return opkin_session.config.events[event].flags &
	       (user_mode(registers) ? OPKIN_EVENT_USER : OPKIN_EVENT_KERNEL);
}

/* A counter counts only in its modes, but its interrupt may come a little later, in the other. */
bool opkin_wants_sample(unsigned int event, struct pt_regs *registers)
{
	return (opkin_session.config.events[event].source == OPKIN_SOURCE_COUNTER ||
		is_in_wanted_mode(event, registers)) &&
	       !is_idling(registers) && opkin_current_is_profiled();
}

/* KVM passes an interrupt of a guest on to the host's handler, with the host's registers. */
static bool is_in_guest(struct pt_regs *registers)
{
	return (current->flags & PF_VCPU) && !user_mode(registers) && opkin_session.config.version >= 2;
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
static u32 write_user_stack(struct opkin_sample *sample, const u64 *values, void *destination)
{
	const u32 registers_size = OPKIN_USER_REGISTERS * sizeof(u64);
	u32 wanted = opkin_session.config.stack_size;
	u32 copied = 0;

	memcpy(destination, values, registers_size);
	destination += registers_size;
	/* Copy a page at a time, since the stack may end before `wanted` bytes. */
	while (copied < wanted) {
		unsigned long from = values[OPKIN_STACK_POINTER] + copied;
		u32 piece = min_t(u32, wanted - copied, PAGE_SIZE - offset_in_page(from));

		if (opkin_copy_from_user(destination + copied, from, piece))
			break;
		copied += piece;
	}
	sample->stack_size = copied;
	return registers_size + copied;
}

/* Returns the bytes written. */
static u32 write_user_frames(struct opkin_sample *sample, const u64 *values, u64 *destination)
{
	u32 word = sample->user_abi == OPKIN_ABI_64 ? 8 : 4;
	u64 frame = word == 8 ? values[OPKIN_FRAME_POINTER] : (u32)values[OPKIN_FRAME_POINTER];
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
static u32 write_stack_pages(struct opkin_sample *sample, const u64 *values, struct opkin_stack_pages *pages)
{
	struct opkin_user_stack stack = {
		.pointer = values[OPKIN_STACK_POINTER],
		.thread_pointer = opkin_thread_pointer(),
		.x28 = values[OPKIN_ARM64_X28],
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

static void write_sample(unsigned int event, struct pt_regs *registers, u64 weight, u8 mode, u64 address)
{
	const struct opkin_config *config = &opkin_session.config;
	bool kernel_stack =
		(config->flags & OPKIN_CONFIG_KERNEL_STACK) && mode == OPKIN_MODE_KERNEL && address;
	struct pt_regs *user = config->flags & OPKIN_CONFIG_USER_STACK ? user_registers(registers) : NULL;
	u64 values[OPKIN_USER_REGISTERS];
	bool more_stack = user && (config->flags & OPKIN_CONFIG_MORE_STACK);
	struct opkin_sample sample = {
		.pid = opkin_id_of(current, PIDTYPE_TGID),
		.tid = opkin_id_of(current, PIDTYPE_PID),
		.address = address,
		.weight = weight,
		.cgroup = opkin_cgroup_of(current),
		.event = event,
		.mode = mode,
		.user_abi = user ? opkin_read_registers(user, values) : OPKIN_ABI_NONE,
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
		opkin_walk_kernel_stack(&sample, registers, slot.record + size);
	size += sample.kernel_frames * sizeof(u64);
	if (user)
		size += write_user_stack(&sample, values, slot.record + size);
	if (more_stack) {
		size = ALIGN(size, 8);
		size += write_user_frames(&sample, values, slot.record + size);
		if (python_size) {
			memcpy(slot.record + size, python, python_size);
			size += python_size;
			sample.flags |= OPKIN_SAMPLE_PYTHON_STACK;
		}
		size += write_stack_pages(&sample, values, slot.record + size);
	}
	memcpy(slot.record, &sample, sizeof(sample));
	opkin_ring_commit(&slot, OPKIN_RECORD_SAMPLE, size);
release:
	if (python)
		opkin_python_release_stack();
}

void opkin_record_sample(unsigned int event, struct pt_regs *registers, u64 weight)
{
	u8 mode = user_mode(registers) ? OPKIN_MODE_USER : OPKIN_MODE_KERNEL;
	u64 address = instruction_pointer(registers);

	if (is_in_guest(registers)) {
		mode = OPKIN_MODE_GUEST;
	} else if (!is_in_wanted_mode(event, registers)) {
		/* It belongs where the task left user space, or somewhere in the kernel. */
		struct pt_regs *user = mode == OPKIN_MODE_KERNEL ? user_registers(registers) : NULL;

		address = user ? instruction_pointer(user) : 0;
		mode = mode == OPKIN_MODE_KERNEL ? OPKIN_MODE_USER : OPKIN_MODE_KERNEL;
	}
	write_sample(event, registers, weight, mode, address);
}
