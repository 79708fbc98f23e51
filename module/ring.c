// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * A ring buffer of records for each CPU.
 *
 * Only its own CPU writes to a ring, but an interrupt or NMI can arrive in the middle of a record and write
 * another. So a writer first claims its bytes atomically, and only the outermost writer publishes the head.
 *
 * User space can write to the whole mapping, but only the tail is read back, and only to check for free
 * space. A false tail can only make records be dropped or overwritten.
 */
#include "opkin.h"

#include <asm/local64.h>
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/vmalloc.h>

/* The mapping cannot grow, and other programs' stacks do not belong in a core file. */
#define RING_MAPPING_FLAGS (VM_DONTEXPAND | VM_DONTDUMP)

struct opkin_ring {
	local64_t claimed;
	local_t writers;
	u64 woken_at;
	u64 size;
	struct opkin_ring_header *header;
	void *data; /* Mapped twice in a row, so that no record has to be split at the end. */
	unsigned int page_count;
	struct page *pages[]; /* The header, then the data twice. */
};

struct drop_counts {
	local64_t samples;
	local64_t task_records;
	local64_t missed;
};

static DEFINE_PER_CPU(struct opkin_ring *, cpu_ring);
static DEFINE_PER_CPU(struct drop_counts, cpu_drops);
static DECLARE_WAIT_QUEUE_HEAD(reader_queue);

static void wake_reader(struct irq_work *work)
{
	wake_up_interruptible(&reader_queue);
}

/* Waking takes the scheduler's locks, which the interrupted code may hold. */
static DEFINE_IRQ_WORK(wake_work, wake_reader);

static void free_ring(struct opkin_ring *ring)
{
	if (!ring)
		return;
	vunmap(ring->header);
	/* A page that the reader still has mapped lives on until it is unmapped. */
	for (unsigned int i = 0; i < ring->page_count; i++)
		put_page(ring->pages[i]);
	kvfree(ring);
}

int opkin_ring_create(unsigned int cpu)
{
	unsigned int data_pages = opkin_session.config.ring_size >> PAGE_SHIFT;
	struct opkin_ring *ring;

	if (per_cpu(cpu_ring, cpu))
		return 0;
	ring = kvzalloc(struct_size(ring, pages, 1 + 2 * data_pages), GFP_KERNEL);
	if (!ring)
		return -ENOMEM;
	for (; ring->page_count <= data_pages; ring->page_count++) {
		ring->pages[ring->page_count] = alloc_pages_node(
			cpu_to_node(cpu), GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL, 0);
		if (!ring->pages[ring->page_count])
			goto no_memory;
	}
	memcpy(&ring->pages[1 + data_pages], &ring->pages[1], data_pages * sizeof(ring->pages[0]));
	ring->header = vmap(ring->pages, 1 + 2 * data_pages, VM_MAP, PAGE_KERNEL);
	if (!ring->header)
		goto no_memory;
	ring->data = (void *)ring->header + PAGE_SIZE;
	ring->size = opkin_session.config.ring_size;
	smp_store_release(per_cpu_ptr(&cpu_ring, cpu), ring);
	return 0;

no_memory:
	free_ring(ring);
	return -ENOMEM;
}

/* Call only after all writers have finished. */
void opkin_rings_destroy(void)
{
	unsigned int cpu;

	irq_work_sync(&wake_work);
	for_each_possible_cpu(cpu) {
		free_ring(per_cpu(cpu_ring, cpu));
		per_cpu(cpu_ring, cpu) = NULL;
		memset(per_cpu_ptr(&cpu_drops, cpu), 0, sizeof(struct drop_counts));
	}
}

static struct opkin_ring *ring_of(unsigned long cpu)
{
	return cpu < nr_cpu_ids && cpu_possible(cpu) ? smp_load_acquire(per_cpu_ptr(&cpu_ring, cpu)) : NULL;
}

static const struct file_operations mapped_ring_operations = { .owner = THIS_MODULE };

int opkin_ring_map(struct vm_area_struct *area)
{
	unsigned long page_count = 1 + (opkin_session.config.ring_size >> PAGE_SHIFT);
	struct opkin_ring *ring = ring_of(area->vm_pgoff / page_count);
	struct file *ring_file;

	if (vma_pages(area) != page_count || area->vm_pgoff % page_count || !(area->vm_flags & VM_SHARED))
		return -EINVAL;
	if (!ring)
		return -ENXIO;
#ifdef OPKIN_HAS_VM_FLAGS_SET
	vm_flags_set(area, RING_MAPPING_FLAGS);
#else
	area->vm_flags |= RING_MAPPING_FLAGS;
#endif
	for (unsigned long i = 0; i < page_count; i++) {
		int error = vm_insert_page(area, area->vm_start + i * PAGE_SIZE, ring->pages[i]);

		if (error)
			return error;
	}
	/* A mapping keeps its file open. With the device as that file, closing it would not stop sampling. */
	ring_file = anon_inode_getfile("[opkin ring]", &mapped_ring_operations, NULL, O_RDWR);
	if (IS_ERR(ring_file))
		return PTR_ERR(ring_file);
	swap(area->vm_file, ring_file);
	fput(ring_file);
	return 0;
}

void opkin_rings_poll_wait(struct file *file, poll_table *table)
{
	poll_wait(file, &reader_queue, table);
}

bool opkin_rings_have_records(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct opkin_ring *ring = ring_of(cpu);

		if (ring && local64_read(&ring->claimed) != READ_ONCE(ring->header->tail))
			return true;
	}
	return false;
}

void opkin_rings_status(struct opkin_status *status)
{
	unsigned int cpu;

	status->cpu_limit = nr_cpu_ids;
	for_each_possible_cpu(cpu) {
		struct drop_counts *drops = per_cpu_ptr(&cpu_drops, cpu);

		status->dropped_samples += local64_read(&drops->samples);
		status->dropped_task_records += local64_read(&drops->task_records);
		status->missed_samples += local64_read(&drops->missed);
		status->ring_count += !!ring_of(cpu);
	}
}

void opkin_count_missed(u64 samples)
{
	local64_add(samples, &this_cpu_ptr(&cpu_drops)->missed);
}

static void stop_writing(struct opkin_ring *ring)
{
	u64 head;

	if (local_read(&ring->writers) > 1) {
		local_dec(&ring->writers);
		return;
	}
	/* A nested writer that arrives before we leave relies on us to publish its record, so recheck. */
	for (;;) {
		head = local64_read(&ring->claimed);
		smp_store_release(&ring->header->head, head);
		barrier();
		local_set(&ring->writers, 0);
		barrier();
		if (head == local64_read(&ring->claimed))
			break;
		local_inc(&ring->writers);
	}
	if (head - ring->woken_at >= ring->size / 4) {
		ring->woken_at = head;
		irq_work_queue(&wake_work);
	}
}

static bool claim(struct opkin_slot *slot, u64 limit)
{
	struct opkin_ring *ring = slot->ring;

	do {
		/* Read the tail first, so that it cannot be ahead of `claimed`. */
		u64 tail = smp_load_acquire(&ring->header->tail);

		slot->position = local64_read(&ring->claimed);
		if (slot->position - tail > limit - slot->size)
			return false;
	} while (local64_cmpxchg(&ring->claimed, slot->position, slot->position + slot->size) !=
		 slot->position);
	slot->record = ring->data + (slot->position & (ring->size - 1));
	return true;
}

/* Disables preemption, whether or not there is room within so many quarters of the ring. */
static bool reserve(struct opkin_slot *slot, u32 size, u32 quarters)
{
	preempt_disable();
	slot->ring = this_cpu_read(cpu_ring);
	slot->size = ALIGN(size, 8);
	if (!slot->ring)
		return false;
	local_inc(&slot->ring->writers);
	barrier();
	if (claim(slot, slot->ring->size / 4 * quarters))
		return true;
	stop_writing(slot->ring);
	return false;
}

bool opkin_ring_reserve(struct opkin_slot *slot, u32 size, bool is_sample)
{
	struct drop_counts *drops;

	if (reserve(slot, size, is_sample ? 3 : 4))
		return true;
	drops = this_cpu_ptr(&cpu_drops);
	local64_inc(is_sample ? &drops->samples : &drops->task_records);
	preempt_enable();
	return false;
}

bool opkin_ring_try_reserve(struct opkin_slot *slot, u32 size)
{
	if (reserve(slot, size, 2))
		return true;
	preempt_enable();
	return false;
}

void opkin_ring_commit(struct opkin_slot *slot, u16 type, u32 used)
{
	struct opkin_header header = {
		.type = type,
		.cpu = smp_processor_id(),
		.size = slot->size,
		.time = ktime_get_mono_fast_ns(),
	};
	u64 end = slot->position + slot->size;

	/* Unused space can be returned only if no later record has been claimed. */
	used = ALIGN(used, 8);
	if (used < slot->size && local64_cmpxchg(&slot->ring->claimed, end, slot->position + used) == end)
		header.size = used;
	memcpy(slot->record, &header, sizeof(header));
	barrier();
	stop_writing(slot->ring);
	preempt_enable();
}
