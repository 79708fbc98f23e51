// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Keeps the table of CPython processes, and walks their frames for a sample. */
#include "opkin.h"

#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

static int opkin_send_code(struct task_struct *other, struct opkin_python_code *code, u32 size)
{
	struct opkin_slot slot;

	if (!opkin_ring_try_reserve(&slot, size))
		return -ENOSPC;
	code->user = from_kuid(&init_user_ns, current_uid());
	memcpy(slot.record, code, size);
	opkin_ring_commit(&slot, OPKIN_RECORD_PYTHON_CODE, size);
	return 0;
}

#define opkin_read_user(reader, to, from, size) opkin_copy_from_user(to, from, size)
#include "opkin_python_walk.h"

struct entry {
	struct hlist_node node;
	struct rcu_head rcu;
	struct opkin_watched_python watched;
};

/* Made for the first Python process, so that a machine without one pays nothing. */
static struct python_scratch {
	struct opkin_python_memo memo;
	struct {
		atomic_t is_in_use; /* An NMI can interrupt the sample of another event. */
		struct opkin_python_walk walk;
	} cpus[];
} *scratch;

static DEFINE_HASHTABLE(pythons, 8);
static DEFINE_MUTEX(pythons_lock);
static unsigned int python_count;

static struct entry *find_entry(u64 key)
{
	struct entry *entry;

	hash_for_each_possible_rcu(pythons, entry, node, key, lockdep_is_held(&pythons_lock))
	{
		if (entry->watched.key == key)
			return entry;
	}
	return NULL;
}

static void remove_entry(struct entry *entry)
{
	hash_del_rcu(&entry->node);
	kfree_rcu(entry, rcu);
	python_count--;
}

static int add_entry(const struct opkin_watched_python *watched)
{
	struct entry *entry;

	if (python_count == OPKIN_MAX_PYTHONS)
		return -ENOSPC;
	if (!scratch)
		scratch = vzalloc(struct_size(scratch, cpus, nr_cpu_ids));
	entry = scratch ? kmalloc(sizeof(*entry), GFP_KERNEL) : NULL;
	if (!entry)
		return -ENOMEM;
	entry->watched = *watched;
	hash_add_rcu(pythons, &entry->node, watched->key);
	python_count++;
	return 0;
}

int opkin_python_watch(const struct opkin_watched_python *watched)
{
	struct entry *old;
	int error = 0;

	mutex_lock(&pythons_lock);
	old = find_entry(watched->key);
	if (watched->python.first_interpreter)
		error = add_entry(watched);
	if (old)
		remove_entry(old);
	mutex_unlock(&pythons_lock);
	return error;
}

void opkin_python_forget_code(void)
{
	mutex_lock(&pythons_lock);
	if (scratch)
		memset(&scratch->memo, 0, sizeof(scratch->memo));
	mutex_unlock(&pythons_lock);
}

/* Call only after all sample handlers have finished. */
void opkin_python_close(void)
{
	struct hlist_node *next;
	struct entry *entry;
	int bucket;

	hash_for_each_safe(pythons, bucket, next, entry, node) remove_entry(entry);
	vfree(scratch);
	scratch = NULL;
}

const struct opkin_python_stack *opkin_python_take_stack(u32 *size)
{
	struct mm_struct *memory = current->mm;
	unsigned int cpu = smp_processor_id();
	struct opkin_python_reader reader = {};
	struct entry *entry;

	*size = 0;
	rcu_read_lock();
	entry = memory ? find_entry(OPKIN_PROGRAM_KEY(memory->start_stack, memory->end_code)) : NULL;
	if (entry && !atomic_xchg(&scratch->cpus[cpu].is_in_use, 1)) {
		reader.python = &entry->watched.python;
		reader.memo = &scratch->memo;
		reader.walk = &scratch->cpus[cpu].walk;
		opkin_start_python_walk(&reader,
					opkin_mix(entry->watched.key, current->group_leader->start_time),
					opkin_thread_pointer());
		for (int i = 0; i < OPKIN_MAX_PYTHON_STEPS && !opkin_step_python_walk(&reader); i++)
			continue;
		*size = opkin_end_python_walk(reader.walk);
	}
	rcu_read_unlock();
	return reader.walk ? &reader.walk->stack : NULL;
}

void opkin_python_release_stack(void)
{
	atomic_set_release(&scratch->cpus[smp_processor_id()].is_in_use, 0);
}
