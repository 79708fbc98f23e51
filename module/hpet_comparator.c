// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Programs one HPET comparator to send NMIs as MSI messages.
 *
 * The kernel has no API for borrowing a comparator. So this takes an idle one, checks before each use that
 * nobody else has changed it, and restores it afterwards. The main counter is the kernel's, and is only read.
 */
#include "opkin.h"

#include <linux/acpi.h>
#include <linux/delay.h>
#include <linux/io.h>

/* Registers, from the IA-PC HPET specification. */
#define CAPABILITIES 0x000
#define TICK_FEMTOSECONDS 0x004
#define GENERAL_CONFIG 0x010
#define MAIN_COUNTER 0x0f0
#define FIRST_COMPARATOR 0x100
#define COMPARATOR_STRIDE 0x20
#define BLOCK_SIZE_IN_BYTES 0x500

#define LAST_COMPARATOR(capabilities) (((capabilities) >> 8) & 0x1f)
#define GENERAL_ENABLED BIT(0)
#define GENERAL_LEGACY_ROUTE BIT(1)
#define MAX_TICK 100000000
#define MIN_TICK 1000000

/* Within a comparator. */
#define CONFIG 0x00
#define VALUE 0x08
#define VALUE_HIGH 0x0c
#define MESSAGE_DATA 0x10
#define MESSAGE_ADDRESS 0x14

#define LEVEL_TRIGGERED BIT(1)
#define ENABLED BIT(2)
#define PERIODIC BIT(3)
#define CAN_BE_PERIODIC BIT(4)
#define SET_VALUE BIT(6)
#define ONLY_32_BITS BIT(8)
#define SEND_MESSAGE BIT(14)
#define CAN_SEND_MESSAGE BIT(15)
#define ARMED (ENABLED | SEND_MESSAGE)

#define APIC_ADDRESS(id) (0xfee00000 | (u32)(id) << 12)
#define DELIVER_AS_NMI 0x400
#define FEMTOSECONDS_IN_NANOSECOND 1000000

static void __iomem *block;
static void __iomem *comparator;
static u32 tick_femtoseconds;
static u32 our_config; /* While disarmed. */
static struct {
	u32 config, value, value_high, message_data, message_address;
} saved;

static const char *map_block(void)
{
	struct acpi_table_header *header;
	struct acpi_generic_address where = {};

	if (acpi_disabled || ACPI_FAILURE(acpi_get_table(ACPI_SIG_HPET, 1, &header)))
		return "the firmware describes no HPET";
	if (header->length >= sizeof(struct acpi_table_hpet))
		where = ((struct acpi_table_hpet *)header)->address;
	acpi_put_table(header);
	if (where.space_id != ACPI_ADR_SPACE_SYSTEM_MEMORY || !where.address || where.address > U32_MAX)
		return "the firmware gives the HPET a bad address";
	block = ioremap(where.address, BLOCK_SIZE_IN_BYTES);
	if (!block)
		return "the HPET's registers cannot be mapped";
	tick_femtoseconds = readl(block + TICK_FEMTOSECONDS);
	if (tick_femtoseconds < MIN_TICK || tick_femtoseconds > MAX_TICK)
		return "the HPET does not answer";
	return readl(block + GENERAL_CONFIG) & GENERAL_ENABLED ? NULL
							       : "the kernel has switched the HPET off";
}

/* Searches from the last one down, as the kernel and /dev/hpet allocate from the first up. */
static const char *choose_comparator(void)
{
	const u32 needed = CAN_BE_PERIODIC | CAN_SEND_MESSAGE;
	int first = readl(block + GENERAL_CONFIG) & GENERAL_LEGACY_ROUTE ? 2 : 0;
	bool any_capable = false;

	for (int number = LAST_COMPARATOR(readl(block + CAPABILITIES)); number >= first; number--) {
		void __iomem *candidate = block + FIRST_COMPARATOR + number * COMPARATOR_STRIDE;
		u32 config = readl(candidate + CONFIG);

		if ((config & needed) != needed)
			continue;
		any_capable = true;
		/* One that the kernel uses as a clock event has SEND_MESSAGE set even when idle. */
		if (!(config & ARMED)) {
			comparator = candidate;
			return NULL;
		}
	}
	return any_capable ? "every capable HPET comparator is in use"
			   : "no spare HPET comparator can send periodic messages (MSI)";
}

int opkin_comparator_take(struct opkin_config *config)
{
	const char *blocker = map_block() ?: choose_comparator();

	if (blocker)
		return opkin_refuse(config, -ENODEV, "%s", blocker);
	saved.config = readl(comparator + CONFIG);
	saved.value = readl(comparator + VALUE);
	saved.value_high = readl(comparator + VALUE_HIGH);
	saved.message_data = readl(comparator + MESSAGE_DATA);
	saved.message_address = readl(comparator + MESSAGE_ADDRESS);
	writel((saved.config & ~LEVEL_TRIGGERED) | PERIODIC | ONLY_32_BITS, comparator + CONFIG);
	writel(DELIVER_AS_NMI, comparator + MESSAGE_DATA);
	our_config = readl(comparator + CONFIG);
	return 0;
}

static bool is_still_ours(void)
{
	return comparator && ((readl(comparator + CONFIG) ^ our_config) & ~(ARMED | SET_VALUE)) == 0;
}

bool opkin_comparator_is_taken(void)
{
	return !is_still_ours();
}

void opkin_comparator_release(void)
{
	if (comparator && readl(comparator + MESSAGE_DATA) == DELIVER_AS_NMI) {
		if (is_still_ours()) {
			writel(saved.config | (saved.config & PERIODIC ? SET_VALUE : 0), comparator + CONFIG);
			writel(saved.value, comparator + VALUE);
			writel(saved.value_high, comparator + VALUE_HIGH);
		}
		writel(saved.message_data, comparator + MESSAGE_DATA);
		writel(saved.message_address, comparator + MESSAGE_ADDRESS);
	}
	if (block)
		iounmap(block);
	block = NULL;
	comparator = NULL;
}

static u32 ticks_in(u64 nanoseconds)
{
	return DIV_ROUND_CLOSEST_ULL(nanoseconds * FEMTOSECONDS_IN_NANOSECOND, tick_femtoseconds);
}

u64 opkin_comparator_period(u64 nanoseconds)
{
	return (u64)ticks_in(nanoseconds) * tick_femtoseconds / FEMTOSECONDS_IN_NANOSECOND;
}

int opkin_comparator_arm(u64 nanoseconds, u8 apic_id, void (*announce)(struct opkin_expiry first))
{
	u32 period = ticks_in(nanoseconds);

	if (!is_still_ours())
		return -EBUSY;
	writel(APIC_ADDRESS(apic_id), comparator + MESSAGE_ADDRESS);
	/*
	 * If the counter passes the value before we arm, it would fire only after a wrap. Retry further
	 * ahead.
	 */
	for (u64 lead = nanoseconds; lead <= 2 * OPKIN_MAX_HPET_PERIOD; lead *= 2) {
		u64 now = ktime_get_mono_fast_ns();
		u32 first = readl(block + MAIN_COUNTER) + ticks_in(lead);

		/* The first write after SET_VALUE is the next expiry, and the second the period. */
		writel(our_config | SET_VALUE, comparator + CONFIG);
		writel(first, comparator + VALUE);
		udelay(1);
		writel(period, comparator + VALUE);
		if ((s32)(first - readl(block + MAIN_COUNTER)) > 0) {
			announce((struct opkin_expiry){ now + opkin_comparator_period(lead), first });
			writel(our_config | ARMED, comparator + CONFIG);
			return 0;
		}
	}
	return -ETIMEDOUT;
}

u64 opkin_comparator_expiries(struct opkin_expiry first, u64 period, u64 known)
{
	/* Measure from the next expiry, since the counter can wrap between two redraws. */
	s32 since_next = readl(block + MAIN_COUNTER) - (first.tick + (u32)known * ticks_in(period));

	return since_next < 0 ? known : known + 1 + since_next / ticks_in(period);
}

void opkin_comparator_disarm(void)
{
	/* If another driver has taken it, leave it running, but stop it from sending NMIs. */
	if (is_still_ours())
		writel(our_config, comparator + CONFIG);
	else if (readl(comparator + MESSAGE_DATA) == DELIVER_AS_NMI)
		writel(readl(comparator + CONFIG) & ~SEND_MESSAGE, comparator + CONFIG);
	readl(comparator + CONFIG); /* Flushes the posted write. */
}
