/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Copies the user registers and stack of a task that waited, or that woke another. */
#ifndef OPKIN_WAIT_STACKS_H
#define OPKIN_WAIT_STACKS_H

#include "module/bpf/kernel.h"
#include "module/bpf/waits.h"

/* Reading another task's memory may sleep, so only a sweep does that. */
#define opkin_read_user(stack, to, from, size)                                                               \
	((stack)->task ? bpf_copy_from_user_task(to, size, (void *)(from), (stack)->task, 0)                 \
		       : bpf_probe_read_user(to, size, (void *)(from)))
#include "module/opkin_stack_pages.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

#include "module/bpf/python.h"

struct wait_buffer {
	struct opkin_wait_with_stacks record;
	char bytes[(OPKIN_MAX_STACK_PAGES + 1) * OPKIN_STACK_PAGE_SIZE + OPKIN_MAX_WAIT_STACK +
		   sizeof(struct opkin_python_stack)];
	struct opkin_python_walk walk;
};

static __always_inline __u16 mode_of_fd(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = 0;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	return file ? BPF_CORE_READ(file, f_inode, i_mode) : 0;
}

/* Returns an OPKIN_ABI_. */
static __always_inline __u8 copy_registers(__u64 *to, struct pt_regs *from)
{
#ifdef OPKIN_ARM64
	const __u8 numbers[OPKIN_USER_REGISTERS] = OPKIN_ARM64_REGISTERS;
	const __u64 is_32_bit = 0x10;
	__u64 *all = (void *)from + bpf_core_field_offset(from->regs);

#pragma unroll
	for (int i = 0; i < OPKIN_USER_REGISTERS; i++)
		bpf_probe_read_kernel(to + i, sizeof(*to), all + numbers[i]);
	return from->pstate & is_32_bit ? OPKIN_ABI_32 : OPKIN_ABI_64;
#else
	const __u16 user32_cs = 0x23;

	to[0] = from->ax;
	to[1] = from->dx;
	to[2] = from->cx;
	to[3] = from->bx;
	to[4] = from->si;
	to[5] = from->di;
	to[6] = from->bp;
	to[7] = from->sp;
	to[8] = from->r8;
	to[9] = from->r9;
	to[10] = from->r10;
	to[11] = from->r11;
	to[12] = from->r12;
	to[13] = from->r13;
	to[14] = from->r14;
	to[15] = from->r15;
	to[16] = from->ip;
	return (__u16)from->cs == user32_cs ? OPKIN_ABI_32 : OPKIN_ABI_64;
#endif
}

/* Page by page, up to the first that is absent, or the end of the stack or of the window. */
static __always_inline void copy_stack_bytes(struct wait_buffer *buffer, const struct opkin_user_stack *stack)
{
	__u64 end = opkin_stack_end(stack);
	__u64 offset = *(volatile __u32 *)&buffer->record.pages.count;

	if (offset > OPKIN_MAX_STACK_PAGES)
		return;
	for (int i = 0; i <= OPKIN_MAX_WAIT_STACK / OPKIN_STACK_PAGE_SIZE; i++) {
		/* Reloaded, so that the verifier need not follow each value that it can have. */
		__u64 done = *(volatile __u64 *)&buffer->record.stack_size;
		__u64 from = stack->pointer + done;
		__u64 size = OPKIN_STACK_PAGE_SIZE - from % OPKIN_STACK_PAGE_SIZE;

		if (done >= OPKIN_MAX_WAIT_STACK || done >= stack->window || from > end ||
		    opkin_read_user(stack, buffer->bytes + offset * OPKIN_STACK_PAGE_SIZE + done, from, size))
			return;
		buffer->record.stack_size = done + size;
	}
}

static __always_inline void copy_python_stack(struct wait_buffer *buffer, struct task_struct *task,
					      int is_current)
{
	__u64 size = walk_python(&buffer->walk, task, is_current ? 0 : task, is_current);
	__u64 offset = (__u64)buffer->record.pages.count * OPKIN_STACK_PAGE_SIZE + buffer->record.stack_size;

	barrier_var(offset);
	if (size && offset <= sizeof(buffer->bytes) - sizeof(buffer->walk.stack) &&
	    !bpf_probe_read_kernel(buffer->bytes + offset, size, &buffer->walk.stack))
		buffer->record.python_size = size;
}

static __always_inline void copy_user_stack(struct wait_buffer *buffer, struct task_struct *task,
					    int is_current, __u32 window)
{
	struct opkin_wait_with_stacks *record = &buffer->record;
	struct pt_regs *registers = (struct pt_regs *)bpf_task_pt_regs(task);
	struct opkin_user_stack stack = {
		.task = is_current ? 0 : task,
		.pointer = registers->sp,
		.thread_pointer = task->THREAD_POINTER,
		.main_stack_end = BPF_CORE_READ(task, mm, start_stack),
		.window = window,
	};

	record->wait.user_abi = copy_registers(record->registers, registers);
	record->wait.system_call = registers->SYSTEM_CALL;
	record->wait.file_mode = mode_of_fd(task, registers->FIRST_ARGUMENT);
	record->wait.first_argument_is_0 = !registers->FIRST_ARGUMENT;
	stack.x28 = record->registers[OPKIN_ARM64_X28];
	opkin_copy_stack_pages(&record->pages, buffer->bytes, &stack);
	copy_stack_bytes(buffer, &stack);
	copy_python_stack(buffer, task, is_current);
}

#endif
