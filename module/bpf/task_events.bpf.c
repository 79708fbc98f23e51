// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Reports clone, fork, vfork, exec and exit to the perf driver, and chooses the samples to keep. It adds to
 * them the stack pages that perf misses, and Python's frames.
 *
 * Perf's own records cannot tell vfork from fork and carry no exit status.
 */
#include "module/bpf/kernel.h"
#include "module/bpf/task_events.h"

#define opkin_read_user(stack, to, from, size) bpf_probe_read_user(to, size, (void *)(from))
#include "module/opkin_stack_pages.h"

#define SIGNAL_GROUP_EXIT 0x00000004

/* Only the presence of this enumerator matters: the helper came with Linux 5.15. */
enum bpf_func_id___probe { BPF_FUNC_task_pt_regs___probe };

struct exec_with_arguments {
	struct opkin_exec exec;
	char arguments[OPKIN_MAX_ARGUMENTS + 8];
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, OPKIN_BPF_RING_SIZE);
} records SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct opkin_bpf_state);
} state SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1); /* The recorder enlarges it if there is a family. */
	__uint(key_size, sizeof(__u32));
	__uint(value_size, OPKIN_BPF_PIDS_PER_ENTRY);
} family SEC(".maps");

/* The nanoseconds that the scheduler has charged to the family. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} run_time SEC(".maps");

/* By event: the weight of the samples that were dropped as not being profiled. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, OPKIN_BPF_MAX_EVENTS);
	__type(key, __u32);
	__type(value, __u64);
} unwanted SEC(".maps");

/* An exec record is too large for the stack. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct exec_with_arguments);
} scratch SEC(".maps");

#include "module/bpf/python.h"

struct sample_pages {
	struct opkin_bpf_sample_key key;
	struct opkin_stack_pages pages;
	char bytes[OPKIN_MAX_STACK_PAGES * OPKIN_STACK_PAGE_SIZE];
};

struct sample_scratch {
	struct sample_pages record;
	struct opkin_python_walk walk;
};

/* Too large for a per-CPU map. With stacks, the recorder gives it an entry for each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sample_scratch));
} page_scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} part_output SEC(".maps");

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline __u32 tid_of(struct task_struct *task, struct opkin_bpf_state *config)
{
	return id_in_namespace((__u64)BPF_CORE_READ(task, thread_pid), config->pid_namespace);
}

static __always_inline __u32 pid_of(struct task_struct *task, struct opkin_bpf_state *config)
{
	return tid_of(BPF_CORE_READ(task, group_leader), config);
}

static __always_inline __u8 *family_mark(struct task_struct *task, struct opkin_bpf_state *config)
{
	/* tgid is quicker to read, and stays valid after the task is reaped. */
	__u32 pid = config->pid_namespace == OPKIN_FIRST_PID_NAMESPACE ? BPF_CORE_READ(task, tgid)
								       : pid_of(task, config);
	__u32 key = pid / OPKIN_BPF_PIDS_PER_ENTRY;
	__u8 *marks = bpf_map_lookup_elem(&family, &key);

	return marks ? marks + pid % OPKIN_BPF_PIDS_PER_ENTRY : 0;
}

static __always_inline int is_followed(struct task_struct *task, struct opkin_bpf_state *config)
{
	__u8 *mark;

	if (!config->has_family)
		return 1;
	mark = family_mark(task, config);
	return mark && *mark;
}

/* Returns whether to report the task: it is followed, or reuses the pid of one that was. */
static __always_inline int inherit_mark(struct task_struct *task, struct task_struct *creator,
					__u64 clone_flags, struct opkin_bpf_state *config)
{
	int followed = is_followed(creator, config);
	__u8 *mark;
	__u8 old;

	if (!config->has_family || (clone_flags & CLONE_THREAD))
		return followed;
	mark = family_mark(task, config);
	if (!mark)
		return 0;
	old = *mark;
	*mark = followed;
	return followed || old;
}

static __always_inline __u32 root_flag(struct task_struct *task)
{
	struct fs_struct *own = BPF_CORE_READ(task, fs);
	struct fs_struct *parents = BPF_CORE_READ(task, real_parent, fs);
	int same = BPF_CORE_READ(own, root.mnt) == BPF_CORE_READ(parents, root.mnt) &&
		   BPF_CORE_READ(own, root.dentry) == BPF_CORE_READ(parents, root.dentry);

	return same ? 0 : OPKIN_TASK_OWN_ROOT;
}

/* As the current task left user space. Null for a kernel thread, or if the kernel is too old to say. */
static __always_inline struct pt_regs *user_registers(struct task_struct *current)
{
	if (!bpf_core_enum_value_exists(enum bpf_func_id___probe, BPF_FUNC_task_pt_regs___probe) ||
	    (BPF_CORE_READ(current, flags) & PF_KTHREAD))
		return 0;
	return (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

static __always_inline __s32 current_system_call(struct task_struct *current)
{
	struct pt_regs *registers = user_registers(current);

	return registers ? BPF_CORE_READ(registers, SYSTEM_CALL) : OPKIN_NO_SYSTEM_CALL;
}

static __always_inline void submit(struct opkin_header *header, __u16 type, __u32 size,
				   struct opkin_bpf_state *config)
{
	/* The daemon reads this ring whenever it reads the others, so wake it only if it lags. */
	int filling = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > OPKIN_BPF_RING_SIZE / 8;

	header->type = type;
	header->cpu = bpf_get_smp_processor_id();
	header->size = size;
	header->time = bpf_ktime_get_ns();
	if (bpf_ringbuf_output(&records, header, size, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&config->dropped, 1);
}

SEC("raw_tp/task_newtask")
int on_new_task(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *current = (struct task_struct *)bpf_get_current_task();
	struct task_struct *task = (struct task_struct *)context->args[0];
	struct opkin_bpf_state *config = only_value(&state);
	struct opkin_create record = { .clone_flags = context->args[1] };
	__u16 type = OPKIN_RECORD_FORK;

	if (!config)
		return 0;
	record.tid = tid_of(task, config);
	if (!record.tid || !inherit_mark(task, current, record.clone_flags, config))
		return 0;
	record.pid = pid_of(task, config);
	record.creator_pid = pid_of(current, config);
	record.creator_tid = tid_of(current, config);
	record.cgroup = cgroup_of(task);
	record.system_call = current_system_call(current);
	if (BPF_CORE_READ(task, flags) & PF_KTHREAD)
		record.flags = OPKIN_CREATE_KERNEL_THREAD;
	BPF_CORE_READ_STR_INTO(&record.comm, task, comm);
	if (record.clone_flags & CLONE_VFORK)
		type = OPKIN_RECORD_VFORK;
	else if (record.clone_flags & CLONE_VM)
		type = OPKIN_RECORD_CLONE;
	submit(&record.header, type, sizeof(record), config);
	return 0;
}

/* Only as far as arg_end: the environment, which follows, is never read. */
static __always_inline __u32 copy_arguments(struct task_struct *task, char *arguments)
{
	unsigned long start = BPF_CORE_READ(task, mm, arg_start);
	unsigned long size = BPF_CORE_READ(task, mm, arg_end) - start;

	if (size > OPKIN_MAX_ARGUMENTS)
		size = OPKIN_MAX_ARGUMENTS;
	return bpf_probe_read_user(arguments, size, (void *)start) ? 0 : size;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (struct task_struct *)context->args[0];
	struct opkin_bpf_state *config = only_value(&state);
	struct exec_with_arguments *record = only_value(&scratch);
	int old_global_tid = context->args[1];
	int global_pid = BPF_CORE_READ(task, pid);
	__u64 size = 0;

	if (!config || !record || !is_followed(task, config))
		return 0;
	record->exec.pid = tid_of(task, config);
	if (!record->exec.pid)
		return 0;
	if (old_global_tid == global_pid)
		record->exec.old_tid = record->exec.pid;
	else
		record->exec.old_tid = record->exec.pid == (__u32)global_pid ? old_global_tid : 0;
	record->exec.cgroup = cgroup_of(task);
	record->exec.flags = root_flag(task);
	bpf_get_current_comm(record->exec.comm, sizeof(record->exec.comm));
	if (config->command_lines && (!config->has_cgroup || in_cgroup()))
		size = copy_arguments(task, record->arguments);
	record->exec.arguments_size = size;
	size = (size + 7) & ~7ULL;
	barrier_var(size);
	if (size <= OPKIN_MAX_ARGUMENTS)
		submit(&record->exec.header, OPKIN_RECORD_EXEC, sizeof(record->exec) + size, config);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (struct task_struct *)context->args[0];
	struct opkin_bpf_state *config = only_value(&state);
	struct opkin_exit record = {};

	if (!config || !is_followed(task, config))
		return 0;
	record.tid = tid_of(task, config);
	if (!record.tid)
		return 0;
	record.pid = pid_of(task, config);
	record.cgroup = cgroup_of(task);
	record.flags = root_flag(task);
	if (BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT)
		record.wait_status = BPF_CORE_READ(task, signal, group_exit_code);
	else
		record.wait_status = BPF_CORE_READ(task, exit_code);
	submit(&record.header, OPKIN_RECORD_EXIT, sizeof(record), config);
	return 0;
}

SEC("raw_tp/sched_stat_runtime")
int on_run_time(struct bpf_raw_tracepoint_args *context)
{
	struct opkin_bpf_state *config = only_value(&state);
	__u64 *total = only_value(&run_time);

	if (config && total && is_followed((struct task_struct *)context->args[0], config))
		*total += context->args[1];
	return 0;
}

/*
 * Interrupts and softirqs run on a stack of their own. The idle loop is shallow, so it stays near the
 * stack pointer of its last context switch, and any other stack is further off than that.
 */
static __always_inline int is_idling(struct task_struct *task, unsigned long stack_pointer)
{
	const unsigned long idle_depth = 8192;

	return BPF_CORE_READ(task, pid) == 0 &&
	       stack_pointer - BPF_CORE_READ(task, SWITCHED_STACK_POINTER) + idle_depth < 2 * idle_depth;
}

/* Returns 0. The context that the kernel really passes is larger than the one that it documents. */
static __always_inline int drop_sample(void *context)
{
	struct bpf_perf_event_data_kern *real = context;
	__u32 index = BPF_CORE_READ(real, event, attr.aux_watermark);
	__u64 *total = bpf_map_lookup_elem(&unwanted, &index);

	if (total)
		*total += BPF_CORE_READ(real, data, period);
	return 0;
}

/* A sample is written only if its program returns 1. The context starts with the interrupted registers. */
SEC("perf_event")
int on_sample(struct pt_regs *registers)
{
	struct task_struct *current = (struct task_struct *)bpf_get_current_task();
	struct opkin_bpf_state *config = only_value(&state);

	return (config && is_followed(current, config) && !is_idling(current, registers->sp)) ||
	       drop_sample(registers);
}

/* From Linux 6.3 a sample has its time before this program runs. Until then it gets a later one. */
static __always_inline struct opkin_bpf_sample_key key_of(void *context, __u64 stack_pointer, __u32 part)
{
	const __u64 has_time = 1 << 2; /* PERF_SAMPLE_TIME */
	struct bpf_perf_event_data_kern *real = context;
	struct perf_sample_data *data = BPF_CORE_READ(real, data);
	int is_stamped =
		bpf_core_field_exists(data->sample_flags) && (BPF_CORE_READ(data, sample_flags) & has_time);

	return (struct opkin_bpf_sample_key){ is_stamped ? BPF_CORE_READ(data, time) : bpf_ktime_get_ns(),
					      stack_pointer, part,
					      BPF_CORE_READ(real, event, attr.aux_watermark) };
}

static __always_inline void send_pages(struct pt_regs *registers, struct sample_pages *record,
				       const struct opkin_user_stack *stack)
{
	__u32 count;

	if (!opkin_copy_stack_pages(&record->pages, record->bytes, stack))
		return;
	record->key = key_of(registers, stack->pointer, OPKIN_BPF_PAGES);
	count = *(volatile __u32 *)&record->pages.count;
	if (count <= OPKIN_MAX_STACK_PAGES)
		bpf_perf_event_output(registers, &part_output, BPF_F_CURRENT_CPU, record,
				      sizeof(*record) - sizeof(record->bytes) +
					      count * OPKIN_STACK_PAGE_SIZE);
}

static __always_inline void send_python_stack(struct pt_regs *registers, struct opkin_python_walk *walk,
					      struct task_struct *current, __u64 stack_pointer)
{
	struct opkin_bpf_sample_key key;
	char *record = (char *)&walk->stack - sizeof(key); /* The walk has done with those bytes by then. */
	__u64 size = walk_python(walk, current, 0, 1);

	if (size) {
		key = key_of(registers, stack_pointer, OPKIN_BPF_PYTHON_STACK);
		__builtin_memcpy(record, &key, sizeof(key));
		bpf_perf_event_output(registers, &part_output, BPF_F_CURRENT_CPU, record, sizeof(key) + size);
	}
}

static __always_inline int take_stack_sample(struct pt_regs *registers, int with_python)
{
	struct task_struct *current = (struct task_struct *)bpf_get_current_task();
	struct opkin_bpf_state *config = only_value(&state);
	__u32 cpu = bpf_get_smp_processor_id();
	struct sample_scratch *scratch = bpf_map_lookup_elem(&page_scratch, &cpu);
	struct opkin_user_stack stack = { .pointer = registers->sp };

	if (!config || !is_followed(current, config) || is_idling(current, stack.pointer))
		return drop_sample(registers);
#ifdef OPKIN_ARM64
	stack.x28 = registers->regs[28];
#endif
	if ((__s64)stack.pointer < 0) {
		struct pt_regs *user = user_registers(current);

		stack.pointer = user ? BPF_CORE_READ(user, sp) : 0;
#ifdef OPKIN_ARM64
		stack.x28 = user ? BPF_CORE_READ(user, regs[28]) : 0;
#endif
	}
	if (!scratch || !stack.pointer)
		return 1;
	if (with_python)
		send_python_stack(registers, &scratch->walk, current, stack.pointer);
	stack.thread_pointer = BPF_CORE_READ(current, THREAD_POINTER);
	stack.main_stack_end = BPF_CORE_READ(current, mm, start_stack);
	stack.window = config->stack_window;
	send_pages(registers, &scratch->record, &stack);
	return 1;
}

SEC("perf_event")
int on_stack_sample(struct pt_regs *registers)
{
	return take_stack_sample(registers, 1);
}

/* For a kernel that has no bpf_loop(). */
SEC("perf_event")
int on_native_stack_sample(struct pt_regs *registers)
{
	return take_stack_sample(registers, 0);
}
