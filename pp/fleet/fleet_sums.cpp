#include "pp/fleet/fleet_sums.h"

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

std::string FleetSums::rows_of(const Minutes& minutes, std::string_view nested, IdLists& lists) const {
    lists = source_lists_;
    lists["chosen_minutes"] = minutes;
    // FINAL drops the rows that were replaced. PREWHERE comes before that, so it may test only the key.
    return fmt::format(
        "FROM {} FINAL ARRAY JOIN {} PREWHERE {} AND minute >= toDateTime({}) AND minute <= toDateTime({}) "
        "AND "
        "toUInt64(toUInt32(minute)) IN chosen_minutes{}",
        server_->table(MinuteRow::table), nested,
        in_days({static_cast<DateTime>(minutes.front()), static_cast<DateTime>(minutes.back())}),
        minutes.front(), minutes.back(),
        source_lists_.empty() ? " WHERE 1"
                              : " AND recording IN chosen_recordings WHERE source IN chosen_sources");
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
    std::vector<AccountSum> sums;
    const auto add = [&](const Minutes& minutes, const std::string& values, const std::string& condition) {
        if (!minutes.empty()) {
            IdLists lists;
            const std::string rows = rows_of(minutes, "accounts", lists);
            std::ranges::move(
                server_->select<AccountSum>(
                    fmt::format("SELECT source, accounts.name, {} {}{} GROUP BY source, accounts.name",
                                values, rows, condition),
                    lists),
                std::back_inserter(sums));
        }
    };
    const auto chosen = [&](std::string_view array) {
        return fmt::format("arrayFilter((v, k) -> k, {}, {})", array, window_mask());
    };
    add(whole_, "sum(accounts.total), min(start_ns), max(end_ns)", "");
    add(partial_,
        fmt::format("sum(arraySum({})), minArray({}), maxArray({})", chosen("accounts.by_window"),
                    chosen("windows.start_ns"), chosen("windows.end_ns")),
        fmt::format(" AND has({}, 1)", window_mask()));
    return sums;
}

std::string FleetSums::samples_of(const Minutes& minutes, Counted counted, IdLists& lists,
                                  std::string& nested, std::string& stack) const {
    const bool is_whole = &minutes == &whole_;
    nested = counted == Counted::functions && is_whole ? "functions" : "samples";
    nested = counted == Counted::late_wakes ? "late_wakes" : nested;
    stack = nested + (counted == Counted::functions && !is_whole ? ".function" : ".stack");
    std::string rows = rows_of(minutes, nested, lists);
    rows += is_whole ? "" : fmt::format(" AND {}[{}.window]", window_mask(), nested);
    if (!cgroups_.empty()) {
        lists["chosen_cgroups"] = cgroups_;
        rows += fmt::format(" AND {}.cgroup IN chosen_cgroups", nested);
    }
    return rows;
}

std::vector<Id> FleetSums::sources_with(Counted counted, const std::vector<Id>& stacks) {
    std::vector<Id> sources;
    for (const Minutes* minutes : {&whole_, &partial_}) {
        if (!minutes->empty() && !stacks.empty()) {
            IdLists lists;
            std::string nested;
            std::string stack;
            const std::string rows = samples_of(*minutes, counted, lists, nested, stack);
            lists["chosen_stacks"] = stacks;
            std::ranges::copy(
                server_->select<Id>(
                    fmt::format("SELECT source {} AND {} IN chosen_stacks GROUP BY source", rows, stack),
                    lists),
                std::back_inserter(sources));
        }
    }
    return sources;
}

std::vector<StackSum> FleetSums::stacks(Counted counted, const SumKeys& keys) {
    std::vector<StackSum> sums;
    for (const Minutes* minutes : {&whole_, &partial_}) {
        if (minutes->empty()) {
            continue;
        }
        IdLists lists;
        std::string nested;
        std::string columns;
        const std::string rows = samples_of(*minutes, counted, lists, nested, columns);
        columns += keys.source ? ", source" : "";
        columns += keys.cgroup ? fmt::format(", {}.cgroup", nested) : "";
        if (keys.slot_seconds != 0) {
            columns += fmt::format(", toUInt32(intDiv(greatest(toUInt32({0}.time), {1}) - {1}, {2}))", nested,
                                   seconds_of(keys.first_slot), keys.slot_seconds);
        }
        const std::vector<StackSum> part = server_->select(
            fmt::format("SELECT {0}, sum({1}.count), sum({1}.weight) {2} GROUP BY {0} LIMIT {3}", columns,
                        nested, rows, max_sums + 1),
            lists, StackSum{keys});
        if (part.size() > max_sums) {
            throw Error(fmt::format("the report would need more than {} sums from the fleet", max_sums),
                        "Choose less, with time:, host:, label: or cgroup:, or leave --group-by out.");
        }
        sums.insert(sums.end(), part.begin(), part.end());
    }
    return sums;
}

}  // namespace op::fleet
