// The statements with which a fleet's servers sum the chosen windows.
//
// A minute that lies wholly in the span is summed from its totals. Only those at the span's ends are taken
// apart.
#pragma once

#include "libop/session/session.h"
#include "pp/fleet/clickhouse.h"

namespace op::fleet {

/// From the first sample to the last. Empty if there is none.
[[nodiscard]] std::optional<WallSpan> read_time_covered(ClickHouse& server);

struct AccountSum {
    Id source = 0;
    std::string name;
    std::uint64_t total = 0;
    WallSpan time;  ///< Of the chosen windows, in the rows that have this account.

    void columns(auto& column) {
        column("source", source);
        column("name", name);
        column("total", total);
        column("from", time.from);
        column("to", time.to);
    }
};

/// What sums are kept apart by, besides their stacks.
struct SumKeys {
    bool source = false;
    bool cgroup = false;
    std::uint32_t slot_seconds = 0;  ///< 0 for no times.
    DateTime first_slot{};
};

enum class Counted : std::uint8_t { stacks, functions, late_wakes };

struct StackSum {
    Counted counted{};  ///< This and the next say which of the following the reply has.
    SumKeys keys;
    /// For a function, this is its frame xor its context. Servers sum by one key twice as fast as by two.
    Id stack = 0;
    Id context = 0;
    Id source = 0;
    Id cgroup = 0;
    std::uint32_t slot = 0;
    EventSum sum;

    [[nodiscard]] StackHead function() const { return {{.id = stack}, context, stack ^ context}; }

    void columns(auto& column) {
        column("stack", stack);
        if (keys.source) {
            column("source", source);
        }
        if (keys.cgroup) {
            column("cgroup", cgroup);
        }
        if (keys.slot_seconds != 0) {
            column("slot", slot);
        }
        column("samples", sum.samples);
        column("weight", sum.weight);
        if (counted == Counted::functions) {
            column("context", context);
        }
    }
};

inline constexpr std::size_t max_sums = 2'000'000;

/// In the results, a key can come twice.
class FleetSums {
public:
    /// No `spans` means all time.
    FleetSums(ClickHouse& server, std::vector<WallSpan> spans);

    [[nodiscard]] bool has_minutes() const { return !whole_.empty() || !partial_.empty(); }
    /// The first and the last.
    [[nodiscard]] std::pair<DateTime, DateTime> minute_range() const;

    void choose_sources(std::vector<Id> sources, std::vector<Id> recordings);
    void choose_cgroups(std::vector<Id> cgroups) { cgroups_ = std::move(cgroups); }

    [[nodiscard]] std::vector<AccountSum> accounts();
    /// Throws if there are more than max_sums.
    [[nodiscard]] std::vector<StackSum> stacks(Counted counted, const SumKeys& keys);

    /// Those that have samples with any of these stacks.
    [[nodiscard]] std::vector<Id> sources_with(Counted counted, const std::vector<Id>& stacks);

    /// The rows of a table of names, for the chosen days. No `ids` means all. They must all meet `condition`,
    /// which lets the servers skip the rest of the table.
    template <class Row>
    [[nodiscard]] std::vector<Row> names(std::optional<std::vector<Id>> ids = {},
                                         std::string_view condition = "1") {
        if (ids && ids->empty()) {
            return {};
        }
        return server_->select<Row>(
            fmt::format("SELECT {} FROM {} {} WHERE {} AND {} LIMIT 1 BY id", row_binary::column_list<Row>(),
                        server_->table(Row::table), ids ? "PREWHERE id IN wanted" : "",
                        in_days(minute_range()), condition),
            ids ? IdLists{{"wanted", std::move(*ids)}} : IdLists{});
    }

private:
    using Minutes = std::vector<Id>;  ///< In order, as seconds since 1970.
    enum class Part : std::uint8_t { whole, partial };

    static std::string in_days(std::pair<DateTime, DateTime> range);
    /// A statement's text from FROM to the first conditions of WHERE, and what goes with it.
    struct Rows {
        std::string text;
        IdLists lists;
        std::string nested;  ///< The table that is joined.
        std::string stack;   ///< Only for samples: the expression that gives StackSum::stack.
    };

    [[nodiscard]] Rows rows_of(Part part, const std::string& nested) const;
    /// Of the chosen windows and cgroups.
    [[nodiscard]] Rows samples_of(Part part, Counted counted) const;
    /// Calls `select(server, part)` for both parts at once, and joins the results.
    template <class Row>
    [[nodiscard]] std::vector<Row> from_both_parts(auto select);
    /// An array that says of each of a row's windows whether it is chosen.
    [[nodiscard]] std::string window_mask() const;

    ClickHouse* server_;
    ClickHouse second_connection_ = server_->connect_again();
    std::vector<WallSpan> spans_;
    Minutes whole_;
    Minutes partial_;
    IdLists source_lists_;     ///< Empty for all.
    std::vector<Id> cgroups_;  ///< Likewise.
};

}  // namespace op::fleet
