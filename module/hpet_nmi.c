// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Decides which NMIs come from the HPET.
 *
 * An NMI does not say where it came from, an HPET message sets no status bit, and reading the HPET is slow.
 * So this keeps a timetable of the programmed expiries. Each one that is due gives every CPU a claim, which
 * entitles it to treat one NMI as ours. The handler is on the kernel's list for unknown NMIs, so it runs only
 * after every source that can recognise its own.
 *
 * NMIs can be late, so a CPU keeps the claims of the last few expiries. They can also coalesce, so it keeps
 * no more than that.
 *
 * Another source, such as a pending backtrace request, can mistake one of our NMIs for its own. Its real NMI
 * then arrives here, and uses the claim that ours left.
 */
#include "opkin.h"

#include <asm/nmi.h>
#include <linux/delay.h>
#include <linux/rculist.h>
#include <linux/seqlock.h>
#include <linux/smp.h>
#include <linux/timekeeping.h>

/*
 * One NMI being handled, one latched, one in flight, one swapped with another source's, and one whose expiry
 * is not quite due, since the timetable errs on the early side.
 */
#define MAX_CLAIMS 5
#define DRAIN_MILLISECONDS 20

struct timetable {
	u64 generation;
	u64 earlier_expiries;
	struct opkin_expiry first;
	u64 period;	  /* 0 while the comparator is disarmed. */
	u64 weight;	  /* 0 if these NMIs are not to be samples. */
	u64 extra_weight; /* For the first sample. */
};

struct cpu_state {
	u64 generation; /* Of the timetable that this CPU last read. */
	u64 expiries;	/* How many have been turned into claims. */
	u64 claims;
	u64 nmi_count;
};

/* Two copies, so that an NMI that interrupts an update still reads a consistent one. */
static seqcount_latch_t timetable_latch = SEQCNT_LATCH_ZERO(timetable_latch);
static struct timetable timetables[2];
static unsigned int event_index;
static bool is_expecting;		   /* From the first arming until the last NMI has come. */
static struct list_head *unknown_handlers; /* The head of the kernel's list, or null until we are on it. */
static bool has_local_handler;

static DEFINE_PER_CPU(struct cpu_state, cpu_states);

static u64 expiries_by(const struct timetable *timetable, u64 now)
{
	s64 since_first = now - timetable->first.time;

	if (!timetable->period)
		return timetable->earlier_expiries;
	/* Our clock may run a little slower than the HPET. */
	since_first += (since_first + (s64)timetable->period) / 256 + 2 * NSEC_PER_USEC;
	return timetable->earlier_expiries + (since_first < 0 ? 0 : 1 + since_first / timetable->period);
}

/* Asks the HPET itself, in case the kernel's clock is slow, as after calibration on a busy hypervisor. */
static u64 expiries_by_hpet(const struct timetable *timetable, u64 known)
{
	if (!timetable->period)
		return known;
	return timetable->earlier_expiries + opkin_comparator_expiries(timetable->first, timetable->period,
								       known - timetable->earlier_expiries);
}

static void publish(struct timetable *timetable)
{
	timetable->generation = timetables[0].generation + 1;
	raw_write_seqcount_latch(&timetable_latch);
	timetables[0] = *timetable;
	raw_write_seqcount_latch(&timetable_latch);
	timetables[1] = *timetable;
}

static struct timetable read_timetable(void)
{
	struct timetable timetable;
	unsigned int sequence;

	do {
		sequence = raw_read_seqcount_latch(&timetable_latch);
		timetable = timetables[sequence & 1];
		smp_rmb();
	} while (sequence != raw_read_seqcount_latch(&timetable_latch));
	return timetable;
}

static void add_claims(struct cpu_state *state, const struct timetable *timetable)
{
	u64 due;

	/*
	 * A CPU can still read the old timetable just after the comparator has stopped, and a backtrace or
	 * the hypervisor can stretch that moment over many periods. Those expiries never happened, so do not
	 * count them against the new timetable.
	 */
	if (state->generation != timetable->generation) {
		state->generation = timetable->generation;
		state->expiries = min(state->expiries, timetable->earlier_expiries);
	}
	due = max(state->expiries, expiries_by(timetable, ktime_get_mono_fast_ns()));
	if (due == state->expiries && !state->claims)
		due = expiries_by_hpet(timetable, due);
	state->claims += due - state->expiries;
	state->expiries = due;
}

static bool claim_nmi(struct pt_regs *registers)
{
	struct cpu_state *state = this_cpu_ptr(&cpu_states);
	const struct timetable timetable = read_timetable();
	u64 missed;

	add_claims(state, &timetable);
	if (!state->claims)
		return false;
	missed = state->claims > MAX_CLAIMS ? state->claims - MAX_CLAIMS : 0;
	state->claims -= missed + 1;
	WRITE_ONCE(state->nmi_count, state->nmi_count + 1);

	if (timetable.weight && opkin_wants_sample(event_index, registers)) {
		bool is_first = state->expiries == timetable.earlier_expiries + 1;

		opkin_record_sample(event_index, registers,
				    timetable.weight + (is_first ? timetable.extra_weight : 0));
		opkin_count_missed(missed);
	}
	return true;
}

static int on_unknown_nmi(unsigned int type, struct pt_regs *registers)
{
	if (!smp_load_acquire(&is_expecting))
		return NMI_DONE;
	/* A driver that takes the comparator sets its own period, unaware that it sends NMIs. */
	return claim_nmi(registers) || opkin_comparator_is_taken() ? NMI_HANDLED : NMI_DONE;
}

/* Defined here instead of by register_nmi_handler(), because we use its list node to find other handlers. */
static struct nmiaction unknown_action = {
	.list = LIST_HEAD_INIT(unknown_action.list),
	.handler = on_unknown_nmi,
	.flags = NMI_FLAG_FIRST,
	.name = "opkin",
};

const void *opkin_nmi_other_handler(void)
{
	const void *handler = NULL;
	struct list_head *link;

	rcu_read_lock();
	link = rcu_dereference(list_next_rcu(&unknown_action.list));
	if (link == unknown_handlers)
		link = rcu_dereference(list_next_rcu(link));
	if (link != &unknown_action.list)
		handler = list_entry(link, struct nmiaction, list)->handler;
	rcu_read_unlock();
	return handler;
}

/*
 * The kernel calls every handler for unknown NMIs, even after one has claimed it, and a watchdog's handler
 * panics. So if another handler appears, swallow NMIs here until the comparator has been stopped.
 */
static int on_local_nmi(unsigned int type, struct pt_regs *registers)
{
	if (!smp_load_acquire(&is_expecting) || !opkin_nmi_other_handler())
		return NMI_DONE;
	claim_nmi(registers);
	return NMI_HANDLED;
}

int opkin_nmi_open(unsigned int event)
{
	int error = __register_nmi_handler(NMI_UNKNOWN, &unknown_action);

	if (error)
		return error;
	unknown_handlers = READ_ONCE(unknown_action.list.prev);
	event_index = event;
	error = register_nmi_handler(NMI_LOCAL, on_local_nmi, 0, "opkin");
	has_local_handler = !error;
	return error;
}

void opkin_nmi_close(void)
{
	if (has_local_handler)
		unregister_nmi_handler(NMI_LOCAL, "opkin");
	if (unknown_handlers)
		unregister_nmi_handler(NMI_UNKNOWN, "opkin");
	has_local_handler = false;
	unknown_handlers = NULL;
}

void opkin_nmi_expect(struct opkin_expiry first, u64 period, u64 weight, u64 extra_weight)
{
	struct timetable next = { 0, timetables[0].earlier_expiries, first, period, weight, extra_weight };

	publish(&next);
	smp_store_release(&is_expecting, true);
}

void opkin_nmi_stop_expecting(void)
{
	struct timetable next = timetables[0];

	next.earlier_expiries = expiries_by_hpet(&next, expiries_by(&next, ktime_get_mono_fast_ns()));
	next.period = 0;
	next.extra_weight = 0;
	publish(&next);
}

void opkin_nmi_drain(void)
{
	unsigned int cpu;

	if (!is_expecting)
		return;
	/* A virtual CPU may not have run since the last expiry. It takes that NMI before this IPI. */
	msleep(DRAIN_MILLISECONDS);
	kick_all_cpus_sync();
	/* If a backtrace took our NMI, its own is still to come. Its sender has preemption off until then. */
	synchronize_rcu();
	kick_all_cpus_sync();

	WRITE_ONCE(is_expecting, false);
	for_each_possible_cpu(cpu) {
		per_cpu(cpu_states, cpu).expiries = timetables[0].earlier_expiries;
		per_cpu(cpu_states, cpu).claims = 0;
	}
}

u64 opkin_nmi_count(unsigned int cpu)
{
	return READ_ONCE(per_cpu(cpu_states, cpu).nmi_count);
}
