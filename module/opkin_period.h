/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Jitters the sampling period, so that sampling cannot fall into step with a loop in the program. All drivers
 * use this.
 *
 * A period that is 1% to 4% off the nominal one drifts through any loop of about that length several times in
 * a hundred samples. Draws alternate above and below, which keeps the average rate right in a short run.
 *
 * Redrawing the period discards the part of it that had elapsed: half, on average. So redraws are at least a
 * hundred samples apart, and the first sample after one carries that half as extra weight.
 */
#ifndef OPKIN_PERIOD_H
#define OPKIN_PERIOD_H

#include <linux/types.h>

#define OPKIN_REDRAW_SAMPLES 100
#define OPKIN_REDRAW_MILLISECONDS 100

/*
 * `nominal` changed by `jitter` times 0.2%. The result is an even multiple of an odd step, so that it is
 * never a round number, and weights and half weights take about one byte to store.
 */
static inline __u64 opkin_jittered_period(__u64 nominal, __s64 jitter)
{
	const __u64 step = (nominal / 1000) | 1;

	return step * (((nominal / step + 1) & ~1ULL) + (__u64)(2 * jitter));
}

/* The first period, which is also the only one for an event that cannot be redrawn. */
static inline __u64 opkin_initial_period(__u64 nominal)
{
	return opkin_jittered_period(nominal, -7);
}

/* `last` is the current jitter, or 0 at first. */
static inline __s64 opkin_next_jitter(__s64 last, __u32 random)
{
	return last > 0 ? -last : 5 + (__s64)(random % 16);
}

#endif
