// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Decides which NMIs are the HPET's.
 *
 * An NMI does not say where it came from, a message from the HPET leaves no status bit, and reading
 * the HPET is slow. So this keeps a timetable of the expiries that were programmed, and each CPU
 * claims at most one NMI for each that is due. The handler is on the kernel's list for unknown NMIs,
 * and so is asked only after every source that can recognise its own.
 *
 * NMIs can be late, and several can run together into one. The first is why a CPU keeps claims for
 * the last few expiries; the second is why it keeps no more.
 */
#include "opkin.h"

#include <asm/nmi.h>
#include <linux/delay.h>
#include <linux/seqlock.h>
#include <linux/smp.h>
#include <linux/timekeeping.h>

/*
 * One NMI being handled, one latched, one on its way, and one whose expiry is still to come: the
 * timetable errs on the early side, so it may count that one as due already.
 */
#define MOST_CLAIMS 4
#define SETTLE_MILLISECONDS 20

struct timetable {
	u64 earlier_expiries;
	struct opkin_expiry first;
	u64 period; /* 0 while the comparator is disarmed. */
	u64 weight; /* 0 if these NMIs are not to be samples. */
	u64 owed;   /* More weight for the first. */
};

/* Two copies, so that an NMI which interrupts a change still finds a whole one. */
static seqcount_latch_t timetable_latch = SEQCNT_LATCH_ZERO(timetable_latch);
static struct timetable timetables[2];
static unsigned int event_index;
static bool is_registered;

static DEFINE_PER_CPU(u64, claimed_expiries);
static DEFINE_PER_CPU(u64, nmi_count);

static u64 expiries_by(const struct timetable *timetable, u64 now)
{
	s64 since_first = now - timetable->first.time;

	if (!timetable->period)
		return timetable->earlier_expiries;
	/* Our clock may run a little slower than the HPET. */
	since_first += (since_first + (s64)timetable->period) / 256 + 2 * NSEC_PER_USEC;
	return timetable->earlier_expiries + (since_first < 0 ? 0 : 1 + since_first / timetable->period);
}

/* For when the kernel's clock is much slower, as after a calibration on a busy hypervisor. */
static u64 expiries_by_hpet(const struct timetable *timetable)
{
	return timetable->earlier_expiries +
	       (timetable->period ? opkin_comparator_expiries(timetable->first, timetable->period) : 0);
}

static void publish(const struct timetable *timetable)
{
	raw_write_seqcount_latch(&timetable_latch);
	timetables[0] = *timetable;
	raw_write_seqcount_latch(&timetable_latch);
	timetables[1] = *timetable;
}

static int on_nmi(unsigned int type, struct pt_regs *registers)
{
	u64 claimed = __this_cpu_read(claimed_expiries);
	struct timetable timetable;
	unsigned int sequence;
	u64 due, missed;

	do {
		sequence = raw_read_seqcount_latch(&timetable_latch);
		timetable = timetables[sequence & 1];
		smp_rmb();
	} while (sequence != raw_read_seqcount_latch(&timetable_latch));

	due = expiries_by(&timetable, ktime_get_mono_fast_ns());
	if (claimed >= due)
		due = expiries_by_hpet(&timetable);
	if (claimed >= due)
		return NMI_DONE;
	missed = due - claimed > MOST_CLAIMS ? due - claimed - MOST_CLAIMS : 0;
	__this_cpu_write(claimed_expiries, claimed + missed + 1);
	__this_cpu_inc(nmi_count);

	if (timetable.weight && opkin_wants_sample(event_index, registers)) {
		bool is_first = due == timetable.earlier_expiries + 1;

		opkin_record_sample(event_index, registers,
				    timetable.weight + (is_first ? timetable.owed : 0));
		opkin_count_missed(missed);
	}
	return NMI_HANDLED;
}

int opkin_nmi_open(unsigned int event)
{
	int error;

	event_index = event;
	error = register_nmi_handler(NMI_UNKNOWN, on_nmi, NMI_FLAG_FIRST, "opkin");
	is_registered = !error;
	return error;
}

void opkin_nmi_close(void)
{
	if (is_registered)
		unregister_nmi_handler(NMI_UNKNOWN, "opkin");
	is_registered = false;
}

void opkin_nmi_expect(struct opkin_expiry first, u64 period, u64 weight, u64 owed)
{
	struct timetable next = { timetables[0].earlier_expiries, first, period, weight, owed };

	publish(&next);
}

void opkin_nmi_expect_no_more(void)
{
	struct timetable next = timetables[0];

	next.earlier_expiries = max(expiries_by(&next, ktime_get_mono_fast_ns()), expiries_by_hpet(&next));
	next.period = 0;
	next.owed = 0;
	publish(&next);
}

static void give_up_claims(void *unused)
{
	this_cpu_write(claimed_expiries, timetables[0].earlier_expiries);
}

void opkin_nmi_settle(void)
{
	unsigned int cpu;

	/* A virtual CPU may not have run since the last expiry. It takes that NMI before this call. */
	msleep(SETTLE_MILLISECONDS);
	on_each_cpu(give_up_claims, NULL, true);
	for_each_possible_cpu(cpu)
		per_cpu(claimed_expiries, cpu) = timetables[0].earlier_expiries;
}

u64 opkin_nmi_count(unsigned int cpu)
{
	return READ_ONCE(per_cpu(nmi_count, cpu));
}
