#include "pp/fleet/fleet_sums.h"

#include "libop/base/parallel.h"
#include "libop/session/wall_span.h"

namespace op::fleet {

namespace {

/// The time that the rows of one minute cover, over all hosts.
struct MinuteTimes {
    DateTime minute{};
    WallSpan time;

    void columns(auto& column) {
        column("minute", minute);
        column("from", time.from);
        column("to", time.to);
    }
};

/// In order.
std::vector<MinuteTimes> read_minute_times(ClickHouse& server, const std::string& condition) {
    std::vector<MinuteTimes> minutes = server.select<MinuteTimes>(fmt::format(
        "SELECT minute, min(start_ns), max(end_ns) FROM {} WHERE source != 0 AND ({}) GROUP BY minute",
        server.table(MinuteRow::table), condition));
    std::ranges::sort(minutes, {}, &MinuteTimes::minute);
    return minutes;
}

}  // namespace

std::optional<WallSpan> read_time_covered(ClickHouse& server) {
    // The table of sources is far smaller, and has the same days.
    const std::vector<std::uint16_t> days = server.select<std::uint16_t>(
        fmt::format("SELECT DISTINCT toUInt16(day) FROM {}", server.table(SourceRow::table)));
    std::optional<WallSpan> covered;
    if (!days.empty()) {
        for (const MinuteTimes& each :
             read_minute_times(server, fmt::format("day <= toDate({}) OR day >= toDate({})",
                                                   std::ranges::min(days), std::ranges::max(days)))) {
            const WallSpan known = covered.value_or(each.time);
            covered = {std::min(known.from, each.time.from), std::max(known.to, each.time.to)};
        }
    }
    return covered;
}

FleetSums::FleetSums(ClickHouse& server, std::vector<WallSpan> spans)
    : server_(&server), spans_(joined(std::move(spans), 0)) {
    // A row can reach well past its minute. It can also start long before, so there is no bound on that side.
    const Nanoseconds from = spans_.empty() ? 0 : spans_.front().from - std::min(spans_.front().from, day);
    const std::vector<MinuteTimes> minutes = read_minute_times(
        server, fmt::format("day >= toDate({}) AND minute >= toDateTime({})",
                            static_cast<std::uint16_t>(day_of(time_at(from))), seconds_of(time_at(from))));
    for (const MinuteTimes& each : minutes) {
        // Its rows may grow to the end of the minute while the report is being made.
        const Nanoseconds start = seconds_of(each.minute) * second;
        const WallSpan reach{std::min(each.time.from, start),
                             std::max(each.time.to, start + minute + 2 * second)};
        const auto holds_it = [&](const WallSpan& span) {
            return span.from <= reach.from && reach.to <= span.to;
        };
        if (spans_.empty() || std::ranges::any_of(spans_, holds_it)) {
            whole_.push_back(seconds_of(each.minute));
        } else if (overlaps(spans_, each.time)) {
            partial_.push_back(seconds_of(each.minute));
        }
    }
}

std::pair<DateTime, DateTime> FleetSums::minute_range() const {
    const Minutes& one = whole_.empty() ? partial_ : whole_;
    const Minutes& other = partial_.empty() ? whole_ : partial_;
    return {static_cast<DateTime>(std::min(one.front(), other.front())),
            static_cast<DateTime>(std::max(one.back(), other.back()))};
}

void FleetSums::choose_sources(std::vector<Id> sources, std::vector<Id> recordings) {
    source_lists_ = {{"chosen_sources", std::move(sources)}, {"chosen_recordings", std::move(recordings)}};
}

std::string FleetSums::in_days(std::pair<DateTime, DateTime> range) {
    return fmt::format("day >= toDate({}) AND day <= toDate({})",
                       static_cast<std::uint16_t>(day_of(range.first)),
                       static_cast<std::uint16_t>(day_of(range.second)));
}

FleetSums::Rows FleetSums::rows_of(Part part, const std::string& nested) const {
    const Minutes& minutes = part == Part::whole ? whole_ : partial_;
    Rows rows{.lists = source_lists_, .nested = nested};
    rows.lists["chosen_minutes"] = minutes;
    // FINAL drops the rows that were replaced. PREWHERE comes before that, so it may test only the key.
    rows.text = fmt::format(
        "FROM {} FINAL ARRAY JOIN {} PREWHERE {} AND minute >= toDateTime({}) AND minute <= toDateTime({}) "
        "AND minute IN (SELECT toDateTime(id) FROM chosen_minutes){}",
        server_->table(MinuteRow::table), nested,
        in_days({static_cast<DateTime>(minutes.front()), static_cast<DateTime>(minutes.back())}),
        minutes.front(), minutes.back(),
        source_lists_.empty() ? " WHERE 1"
                              : " AND recording IN chosen_recordings WHERE source IN chosen_sources");
    return rows;
}

FleetSums::Rows FleetSums::samples_of(Part part, Counted counted) const {
    const bool has_totals = counted == Counted::functions && part == Part::whole;
    const std::string nested = counted == Counted::late_wakes ? "late_wakes" : "samples";
    Rows rows = rows_of(part, has_totals ? "functions" : nested);
    rows.stack = counted == Counted::functions ? fmt::format("bitXor({0}.function, {0}.context)", rows.nested)
                                               : rows.nested + ".stack";
    if (part == Part::partial) {
        rows.text += fmt::format(" AND {}[{}.window]", window_mask(), rows.nested);
    }
    if (!cgroups_.empty()) {
        rows.lists["chosen_cgroups"] = cgroups_;
        rows.text += fmt::format(" AND {}.cgroup IN chosen_cgroups", rows.nested);
    }
    return rows;
}

template <class Row>
std::vector<Row> FleetSums::from_both_parts(auto select) {
    if (!has_minutes()) {
        return {};
    }
    if (whole_.empty() || partial_.empty()) {
        return select(*server_, partial_.empty() ? Part::whole : Part::partial);
    }
    std::vector<Row> all;
    run_in_order(2, [&](std::size_t index) -> LastStep {
        return [&all, rows = index == 0 ? select(*server_, Part::whole)
                                        : select(second_connection_, Part::partial)] {
            all.insert(all.end(), rows.begin(), rows.end());
        };
    });
    return all;
}

std::string FleetSums::window_mask() const {
    std::vector<std::string> tests;
    tests.reserve(spans_.size());
    for (const WallSpan& span : spans_) {
        tests.push_back(fmt::format("(s < {} AND e > {})", span.to, span.from));
    }
    return fmt::format("arrayMap((s, e) -> {}, windows.start_ns, windows.end_ns)", join(tests, " OR "));
}

std::vector<AccountSum> FleetSums::accounts() {
    const auto chosen = [&](std::string_view array) {
        return fmt::format("arrayFilter((v, k) -> k, {}, {})", array, window_mask());
    };
    return from_both_parts<AccountSum>([&](ClickHouse& server, Part part) {
        Rows rows = rows_of(part, "accounts");
        std::string values = "sum(accounts.total), min(start_ns), max(end_ns)";
        if (part == Part::partial) {
            values =
                fmt::format("sum(arraySum({})), minArray({}), maxArray({})", chosen("accounts.by_window"),
                            chosen("windows.start_ns"), chosen("windows.end_ns"));
            rows.text += fmt::format(" AND has({}, 1)", window_mask());
        }
        return server.select<AccountSum>(
            fmt::format("SELECT source, accounts.name, {} {} GROUP BY source, accounts.name", values,
                        rows.text),
            rows.lists, BlockRows::of_samples);
    });
}

std::vector<Id> FleetSums::sources_with(Counted counted, const std::vector<Id>& stacks) {
    if (stacks.empty()) {
        return {};
    }
    return from_both_parts<Id>([&](ClickHouse& server, Part part) {
        Rows rows = samples_of(part, counted);
        rows.lists["chosen_stacks"] = stacks;
        return server.select<Id>(
            fmt::format("SELECT source {} AND {} IN chosen_stacks GROUP BY source", rows.text, rows.stack),
            rows.lists, BlockRows::of_samples);
    });
}

std::vector<StackSum> FleetSums::stacks(Counted counted, const SumKeys& keys) {
    return from_both_parts<StackSum>([&](ClickHouse& server, Part part) {
        const Rows rows = samples_of(part, counted);
        std::string columns = rows.stack;
        columns += keys.source ? ", source" : "";
        columns += keys.cgroup ? fmt::format(", {}.cgroup", rows.nested) : "";
        if (keys.slot_seconds != 0) {
            columns += fmt::format(", toUInt32(intDiv(greatest(toUInt32({0}.time), {1}) - {1}, {2}))",
                                   rows.nested, seconds_of(keys.first_slot), keys.slot_seconds);
        }
        std::string values = fmt::format("sum({0}.count), sum({0}.weight)", rows.nested);
        values += counted == Counted::functions ? fmt::format(", any({}.context)", rows.nested) : "";
        std::vector<StackSum> sums =
            server.select(fmt::format("SELECT {0}, {1} {2} GROUP BY {0} LIMIT {3}", columns, values,
                                      rows.text, max_sums + 1),
                          rows.lists, BlockRows::of_samples, StackSum{counted, keys});
        if (sums.size() > max_sums) {
            throw Error(fmt::format("the report would need more than {} sums from the fleet", max_sums),
                        "Choose less, with time:, host:, label: or cgroup:, or leave --group-by out.");
        }
        return sums;
    });
}

}  // namespace op::fleet
