/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Copies the parts of a user stack that a plain copy from the stack pointer misses. BPF and the module share
 * this, and each first defines opkin_read_user(stack, to, from, size), which returns 0 on success.
 *
 * - A plain copy ends at the first absent page, and a buffer that was never written has such pages.
 * - Go runs its runtime and C code on a system stack, while the callers are on the goroutine's.
 */
#ifndef OPKIN_STACK_PAGES_H
#define OPKIN_STACK_PAGES_H

#define OPKIN_MAX_SCANNED_PAGES 64
#define OPKIN_MAX_STACK_DEPTH (64ULL << 20)
#define OPKIN_GO_SYSTEM_STACK_SIZE (16U << 10)

#ifdef OPKIN_ARM64
#define OPKIN_ADDRESS_BITS 48
#define OPKIN_GO_TLS_OFFSET 16
#else
#define OPKIN_ADDRESS_BITS 47
#define OPKIN_GO_TLS_OFFSET (-8)
#endif

struct opkin_user_stack {
	struct task_struct *task; /* Null for the current one. */
	__u64 pointer;
	__u64 thread_pointer; /* A thread's stack ends just below it. */
	__u64 x28;	      /* Only on arm64. */
	__u64 main_stack_end;
	__u32 window;
};

/* The start of Go's runtime.g, which has not changed since Go 1.4. */
struct opkin_go_g {
	__u64 stack_low;
	__u64 stack_high;
	__u64 unused[4];
	__u64 m;
	__u64 saved_sp;
	__u64 saved_pc;
};

/* A read that fails is slow, so what cannot be a pointer is not tried. */
static __always_inline int opkin_read_object(const struct opkin_user_stack *stack, void *to, __u64 from,
					     __u32 size)
{
	return from % 8 || from < 0x10000 || from >> OPKIN_ADDRESS_BITS ||
	       opkin_read_user(stack, to, from, size);
}

/* Copies the pages that are present, as far as the window's size and the record allow. */
static __always_inline void opkin_add_pages(struct opkin_stack_pages *pages, char *bytes, __u64 from,
					    __u64 end, const struct opkin_user_stack *stack)
{
	__u32 max_count = pages->count + stack->window / OPKIN_STACK_PAGE_SIZE + 1;

	from -= from % OPKIN_STACK_PAGE_SIZE;
	for (int i = 0; i < OPKIN_MAX_SCANNED_PAGES && from < end; i++, from += OPKIN_STACK_PAGE_SIZE) {
		/* Reloaded, so that BPF's verifier need not follow each value that it can have. */
		__u32 count = *(volatile __u32 *)&pages->count;

		if (count >= OPKIN_MAX_STACK_PAGES || count >= max_count)
			return;
		pages->addresses[count] = from;
		if (!opkin_read_user(stack, bytes + count * OPKIN_STACK_PAGE_SIZE, from,
				     OPKIN_STACK_PAGE_SIZE))
			pages->count = count + 1;
	}
}

/* The position of runtime.m's `curg` varies with Go's version, but only a goroutine of `m` points back. */
static __always_inline void opkin_add_goroutine(struct opkin_stack_pages *pages, char *bytes, __u64 m,
						const struct opkin_user_stack *stack)
{
	__u64 candidates[4];
	__u64 end = 0;
	struct opkin_go_g g;

	if (opkin_read_user(stack, candidates, m + 22 * sizeof(__u64), sizeof(candidates)))
		return;
	for (int i = 0; i < 4; i++) {
		if (!opkin_read_object(stack, &g, candidates[i], sizeof(g)) && g.m == m &&
		    g.stack_low <= g.saved_sp && g.saved_sp < g.stack_high) {
			pages->goroutine_sp = g.saved_sp;
			pages->goroutine_pc = g.saved_pc;
			end = g.stack_high;
			break;
		}
	}
	if (end)
		opkin_add_pages(pages, bytes, g.saved_sp, end, stack);
}

/* The end of the window, for a stack that is neither the main thread's nor another's. */
static __always_inline __u64 opkin_stack_end(const struct opkin_user_stack *stack)
{
	if (stack->main_stack_end - stack->pointer < OPKIN_MAX_STACK_DEPTH)
		return stack->main_stack_end;
	if (stack->thread_pointer - stack->pointer < OPKIN_MAX_STACK_DEPTH)
		return stack->thread_pointer;
	return stack->pointer + stack->window;
}

static __always_inline void opkin_add_pages_past_hole(struct opkin_stack_pages *pages, char *bytes,
						      const struct opkin_user_stack *stack)
{
	__u64 window_end = stack->pointer + stack->window;
	__u64 page = stack->pointer - stack->pointer % OPKIN_STACK_PAGE_SIZE;
	__u64 end = opkin_stack_end(stack);
	char byte;

	for (int i = 0; i <= OPKIN_MAX_STACK_PAGES; i++, page += OPKIN_STACK_PAGE_SIZE) {
		if (page >= end || page >= window_end)
			return;
		if (opkin_read_user(stack, &byte, page, 1))
			break;
	}
	opkin_add_pages(pages, bytes, page + OPKIN_STACK_PAGE_SIZE, end, stack);
}

/* Reads the g at `address`, and its m's first member, which is the g of the system stack. */
static __always_inline int opkin_read_g(const struct opkin_user_stack *stack, __u64 address,
					struct opkin_go_g *g, __u64 *system_g)
{
	return opkin_read_object(stack, g, address, sizeof(*g)) ||
	       opkin_read_object(stack, system_g, g->m, sizeof(*system_g));
}

/* Go keeps the current g next to the thread pointer. On arm64 it is in x28, and there only while C runs. */
static __always_inline __u64 opkin_find_g(const struct opkin_user_stack *stack, struct opkin_go_g *g,
					  __u64 *system_g)
{
	__u64 address;

#ifdef OPKIN_ARM64
	if (!opkin_read_g(stack, stack->x28, g, system_g) &&
	    (*system_g == stack->x28 || (g->stack_low <= stack->pointer && stack->pointer < g->stack_high)))
		return stack->x28;
#endif
	return opkin_read_object(stack, &address, stack->thread_pointer + OPKIN_GO_TLS_OFFSET,
				 sizeof(address)) ||
			       opkin_read_g(stack, address, g, system_g)
		       ? 0
		       : address;
}

/* `bytes` has room for OPKIN_MAX_STACK_PAGES. Returns whether there is anything to report. */
static __always_inline int opkin_copy_stack_pages(struct opkin_stack_pages *pages, char *bytes,
						  const struct opkin_user_stack *stack)
{
	struct opkin_go_g g;
	__u64 system_g;
	__u64 current_g = opkin_find_g(stack, &g, &system_g);

	*pages = (struct opkin_stack_pages){};
	if (current_g) {
		if (system_g == current_g) {
			pages->flags = OPKIN_ON_GO_SYSTEM_STACK;
			opkin_add_goroutine(pages, bytes, g.m, stack);
		}
		/* The stacks that Go allocates have no holes, and lie among other data. */
		if (g.stack_low <= stack->pointer && stack->pointer < g.stack_high &&
		    (system_g != current_g || g.stack_high - g.stack_low <= OPKIN_GO_SYSTEM_STACK_SIZE))
			return pages->flags;
	}
	opkin_add_pages_past_hole(pages, bytes, stack);
	return pages->count || pages->flags;
}

#endif
