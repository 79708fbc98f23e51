/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Declarations shared by the files of opkin.ko.
 *
 * There is one recorder at a time, so each file keeps its state in statics between its open and close
 * functions. device.c serializes open, close, start and stop.
 */
#ifndef OPKIN_H
#define OPKIN_H

#undef pr_fmt
#define pr_fmt(format) "opkin: " format

#include <linux/cgroup.h>
#include <linux/fs.h>
#include <linux/poll.h>
#include <linux/sched.h>

#include "opkin_device.h"
#include "opkin_records.h"

/* session.c. The members are constant while recording. */
struct opkin_session {
	struct opkin_config config;
	struct pid_namespace *pid_namespace;
	struct cgroup *cgroup; /* Null for the whole machine. */
};

extern struct opkin_session opkin_session;

int opkin_session_open(struct opkin_config *config);
void opkin_session_close(void);
int opkin_session_set_sampling(bool on);
/* To spare idle CPUs an interrupt, their counts may be old unless `is_exact`. */
void opkin_session_totals(struct opkin_coverage *totals, bool is_exact);

/* config.c */
int opkin_check_config(struct opkin_config *config);
/* Puts the reason in `config`, and returns `error`. */
__printf(3, 4) int opkin_refuse(struct opkin_config *config, int error, const char *format, ...);

/* ring.c */
struct opkin_slot {
	struct opkin_ring *ring;
	void *record; /* User space can write here too, so nothing is ever read back. */
	u64 position;
	u32 size;
};

int opkin_ring_create(unsigned int cpu);
void opkin_rings_destroy(void);
int opkin_ring_map(struct vm_area_struct *area);
void opkin_rings_poll_wait(struct file *file, poll_table *table);
bool opkin_rings_have_records(void);
void opkin_rings_status(struct opkin_status *status);
/* Safe in any context. On success, preemption is off until the commit. On failure, the drop is counted. */
bool opkin_ring_reserve(struct opkin_slot *slot, u32 size, bool is_sample);
/* The same for a record that can wait. It may fill only half of the ring, and is not counted. */
bool opkin_ring_try_reserve(struct opkin_slot *slot, u32 size);
/* Writes the header. `used` may be less than was reserved. */
void opkin_ring_commit(struct opkin_slot *slot, u16 type, u32 used);
void opkin_count_missed(u64 samples);

/* x86.c or arm64.c. Safe in any context. All are of the current task. */
bool opkin_pmu_is_nmi(void);
/* Returns 0 on success. It never faults a page in. */
int opkin_copy_from_user(void *to, u64 from, u32 size);
/* Sets the count and the flags in `sample`. */
void opkin_walk_kernel_stack(struct opkin_sample *sample, struct pt_regs *registers, u64 *frames);
/* Fills in OPKIN_USER_REGISTERS values, and returns an OPKIN_ABI_. */
u8 opkin_read_registers(struct pt_regs *user, u64 *values);
u64 opkin_thread_pointer(void);

/* sample.c. Safe in any context. */
bool opkin_wants_sample(unsigned int event, struct pt_regs *registers);
void opkin_record_sample(unsigned int event, struct pt_regs *registers, u64 weight);

/* python.c */
int opkin_python_watch(const struct opkin_watched_python *watched);
void opkin_python_forget_code(void);
void opkin_python_close(void);
/* The current task's frames, and their size in bytes. Safe in any context. Release them unless null. */
const struct opkin_python_stack *opkin_python_take_stack(u32 *size);
void opkin_python_release_stack(void);

/* family.c. Without OPKIN_CONFIG_FAMILY, every task is followed. */
int opkin_family_open(struct opkin_config *config);
void opkin_family_close(void);
int opkin_family_follow(unsigned long pid);
bool opkin_is_followed(struct task_struct *task);
/* Call for a task that the current one has just created. Returns whether to report it. */
bool opkin_family_inherit(struct task_struct *task);
void opkin_family_charge(struct task_struct *task, u64 run_time);
u64 opkin_family_run_time(void);

/* tasks.c */
int opkin_tasks_open(struct opkin_config *config);
void opkin_tasks_close(void);
u32 opkin_id_of(struct task_struct *task, enum pid_type type);
u64 opkin_cgroup_of(struct task_struct *task);
bool opkin_current_is_profiled(void);

/* counters.c */
int opkin_counters_open(struct opkin_config *config);
void opkin_counters_close(void);
void opkin_counters_set_sampling(bool on);
void opkin_counters_cpu_changed(unsigned int cpu);
void opkin_counters_totals(struct opkin_coverage *totals, bool is_exact);

#ifdef CONFIG_X86_64
/* hpet_source.c. These do nothing unless an event uses the HPET. */
int opkin_hpet_open(struct opkin_config *config);
void opkin_hpet_close(void);
int opkin_hpet_set_sampling(bool on);
void opkin_hpet_hold_for_cpu(unsigned int cpu, bool hold);
bool opkin_hpet_is_blocked(void);
void opkin_hpet_totals(struct opkin_coverage *totals);
#else
/* config.c has refused any event that would use it. */
#define opkin_hpet_open(config) 0
#define opkin_hpet_close() ((void)0)
#define opkin_hpet_set_sampling(on) 0
#define opkin_hpet_hold_for_cpu(cpu, hold) ((void)0)
#define opkin_hpet_is_blocked() 0
#define opkin_hpet_totals(totals) ((void)0)
#endif

/* hpet_comparator.c. Periods are in nanoseconds. */
int opkin_comparator_take(struct opkin_config *config);
void opkin_comparator_release(void);
/* `period` rounded to whole HPET ticks. */
u64 opkin_comparator_period(u64 period);
struct opkin_expiry {
	u64 time; /* By the kernel's clock. Never later than the real expiry. */
	u32 tick; /* By the HPET's counter. */
};
/* Calls `announce`, with the first expiry, just before it enables the comparator. */
int opkin_comparator_arm(u64 period, u8 apic_id, void (*announce)(struct opkin_expiry first));
/* The number of expiries so far, which is at least `known`. Slow, as it reads the HPET, but NMI-safe. */
u64 opkin_comparator_expiries(struct opkin_expiry first, u64 period, u64 known);
bool opkin_comparator_is_taken(void); /* Whether another driver has reprogrammed it. NMI-safe. */
void opkin_comparator_disarm(void);

/* hpet_nmi.c */
int opkin_nmi_open(unsigned int event);
void opkin_nmi_close(void);
/* Each expiry gives a sample of `weight`, unless that is 0. The first sample gets `extra_weight` added. */
void opkin_nmi_expect(struct opkin_expiry first, u64 period, u64 weight, u64 extra_weight);
void opkin_nmi_stop_expecting(void);
/* Waits for NMIs in flight, and then stops claiming any. */
void opkin_nmi_drain(void);
u64 opkin_nmi_count(unsigned int cpu);
/* Another driver's handler for unknown NMIs, or null. */
const void *opkin_nmi_other_handler(void);

/* hpet_panic.c */
int opkin_panic_settings_open(struct opkin_config *config);
void opkin_panic_settings_close(void);
/* If an unknown NMI might panic the kernel, says why in `reason`. */
bool opkin_unknown_nmi_panics(char *reason, size_t size);

#endif
