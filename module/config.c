// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Validates the configuration from user space, so that the other files can trust it. */
#include "opkin.h"

#include <linux/log2.h>
#include <linux/perf_event.h>
#include <linux/string.h>

#define CONFIG_FLAGS                                                                                         \
	(OPKIN_CONFIG_CGROUP | OPKIN_CONFIG_COMMAND_LINES | OPKIN_CONFIG_KERNEL_STACK |                      \
	 OPKIN_CONFIG_USER_STACK | OPKIN_CONFIG_FAMILY | OPKIN_CONFIG_MORE_STACK)
#define EVENT_MODES (OPKIN_EVENT_KERNEL | OPKIN_EVENT_USER)
#define EVENT_FLAGS                                                                                          \
	(EVENT_MODES | OPKIN_EVENT_REDRAW | OPKIN_EVENT_FREQUENCY | OPKIN_EVENT_HOST_ONLY |                  \
	 OPKIN_EVENT_PRECISE)

/* Below this, a hardware counter would do little but interrupt. */
#define MIN_HARDWARE_PERIOD 100

int opkin_refuse(struct opkin_config *config, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(config->reason, sizeof(config->reason), format, arguments);
	va_end(arguments);
	return error;
}

static bool is_hardware(const struct opkin_event *event)
{
	return event->perf_type == PERF_TYPE_HARDWARE || event->perf_type == PERF_TYPE_HW_CACHE ||
	       event->perf_type == PERF_TYPE_RAW;
}

static bool is_clock(const struct opkin_event *event)
{
	return event->source == OPKIN_SOURCE_HPET ||
	       (event->perf_type == PERF_TYPE_SOFTWARE && event->perf_config == PERF_COUNT_SW_CPU_CLOCK);
}

static bool is_valid_event(const struct opkin_event *event)
{
	if (event->source == OPKIN_SOURCE_HPET)
		return !event->perf_type && !event->perf_config;
	if (event->source != OPKIN_SOURCE_COUNTER)
		return false;
	if (event->perf_type != PERF_TYPE_SOFTWARE)
		return is_hardware(event);
	/* The task clock is per task, and these counters are per CPU. */
	return event->perf_config <= PERF_COUNT_SW_EMULATION_FAULTS &&
	       event->perf_config != PERF_COUNT_SW_TASK_CLOCK;
}

static bool has_valid_period(const struct opkin_event *event)
{
	bool redrawn = event->flags & OPKIN_EVENT_REDRAW;

	if (event->flags & OPKIN_EVENT_FREQUENCY)
		return !redrawn && !is_clock(event) && event->period && event->period <= OPKIN_MAX_FREQUENCY;
	if (event->period > (event->source == OPKIN_SOURCE_HPET ? OPKIN_MAX_HPET_PERIOD : OPKIN_MAX_PERIOD))
		return false;
	if (redrawn || is_clock(event))
		return event->period >= OPKIN_MIN_CLOCK_PERIOD;
	return event->period >= (is_hardware(event) ? MIN_HARDWARE_PERIOD : 1);
}

static int check_events(struct opkin_config *config)
{
	unsigned int hpet_events = 0;

	if (!config->event_count || config->event_count > OPKIN_MAX_EVENTS)
		return opkin_refuse(config, -EINVAL, "there must be 1 to %d events", OPKIN_MAX_EVENTS);
	for (unsigned int i = 0; i < OPKIN_MAX_EVENTS; i++) {
		const struct opkin_event *event = &config->events[i];

		if (i >= config->event_count) {
			if (memchr_inv(event, 0, sizeof(*event)))
				return opkin_refuse(config, -EINVAL, "event %u is unused but not zero", i);
			continue;
		}
		if (event->reserved || (event->flags & ~EVENT_FLAGS) || !(event->flags & EVENT_MODES))
			return opkin_refuse(config, -EINVAL, "event %u has bad flags", i);
		if (event->source == OPKIN_SOURCE_HPET && !IS_ENABLED(CONFIG_X86_64)) {
			config->failed_source = OPKIN_SOURCE_HPET;
			return opkin_refuse(config, -ENODEV, "only x86 machines have an HPET");
		}
		if (!is_valid_event(event))
			return opkin_refuse(config, -EINVAL, "event %u has a bad source or type", i);
		if (!has_valid_period(event))
			return opkin_refuse(config, -EINVAL, "the period of event %u is out of range", i);
		hpet_events += event->source == OPKIN_SOURCE_HPET;
	}
	return hpet_events > 1 ? opkin_refuse(config, -EINVAL, "only one event can use the HPET") : 0;
}

int opkin_check_config(struct opkin_config *config)
{
	u32 max_stack_size = config->flags & OPKIN_CONFIG_USER_STACK
				     ? min_t(u32, OPKIN_MAX_STACK_SIZE, config->ring_size / 4)
				     : 0;

	if (!config->version || config->version > OPKIN_INTERFACE_VERSION)
		return opkin_refuse(config, -EPROTO, "the module serves interface versions up to %d, not %u",
				    OPKIN_INTERFACE_VERSION, config->version);
	if ((config->flags & ~CONFIG_FLAGS) || config->reserved)
		return opkin_refuse(config, -EINVAL, "unknown flags are set");
	if (!is_power_of_2(config->ring_size) || config->ring_size < OPKIN_MIN_RING_SIZE ||
	    config->ring_size > OPKIN_MAX_RING_SIZE)
		return opkin_refuse(config, -EINVAL, "the ring size is out of range, or no power of two");
	if (config->stack_size % 8 || config->stack_size > max_stack_size)
		return opkin_refuse(config, -EINVAL, "the stack size is out of range, or no multiple of 8");
	if ((config->flags & OPKIN_CONFIG_MORE_STACK) && config->ring_size < OPKIN_MIN_MORE_STACK_RING_SIZE)
		return opkin_refuse(config, -EINVAL, "the ring is too small for stack pages");
	return check_events(config);
}
