/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * How every driver varies a period, so that sampling cannot lock on to a program's own rhythm.
 *
 * A period 1% to 4% off the nominal one drifts through any cycle of about that length several times
 * in a hundred samples. Draws alternate above and below, which keeps the rate true in a short run.
 *
 * A redraw throws away the part of a period that had run: half of one, on average. So there are at
 * least a hundred samples between redraws, however rarely the target runs, and the first sample
 * after one carries that half as extra weight.
 */
#ifndef OPKIN_PERIOD_H
#define OPKIN_PERIOD_H

#include <linux/types.h>

#define OPKIN_REDRAW_SAMPLES 100
#define OPKIN_REDRAW_MILLISECONDS 100

/*
 * `nominal` moved by `swing` times 0.2%. Periods are even multiples of one odd step: so none is
 * round, and weights, halves included, take a byte or so to store.
 */
static inline __u64 opkin_swung_period(__u64 nominal, __s64 swing)
{
	const __u64 step = (nominal / 1000) | 1;

	return step * (((nominal / step + 1) & ~1ULL) + (__u64)(2 * swing));
}

/* To begin with, and for an event that cannot be redrawn. */
static inline __u64 opkin_unround_period(__u64 nominal)
{
	return opkin_swung_period(nominal, -7);
}

/* `last` is the swing in force, or 0 at first. */
static inline __s64 opkin_next_swing(__s64 last, __u32 random)
{
	return last > 0 ? -last : 5 + (__s64)(random % 16);
}

#endif
