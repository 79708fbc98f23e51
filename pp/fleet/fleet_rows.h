// Fetches the sums and names that one query needs, and makes sample rows of them.
#pragma once

#include "libop/reader/session_reader.h"
#include "pp/fleet/fleet_names.h"
#include "pp/fleet/fleet_sums.h"
#include "pp/query/query.h"

namespace op::fleet {

class FleetRows {
public:
    /// The session has its recordings, with their accounts. `recordings` gives each source's index there.
    FleetRows(Session& session, const Query& query, FleetSums& sums, std::map<Id, std::uint32_t> recordings);

    void visit(const SessionReader::SampleVisitor& visit);

private:
    /// An event of one recording.
    using Column = std::pair<std::uint32_t, std::uint32_t>;
    using EventKey = std::tuple<std::string, std::uint64_t, std::uint64_t, bool>;

    struct BlockKey {
        ImageId image{};
        Column column;
        Nanoseconds time = 0;
        BlockKind kind = BlockKind::samples;

        friend auto operator<=>(const BlockKey&, const BlockKey&) = default;
    };

    struct NamedContext {
        ContextRow row;
        Column first_column;
        std::map<Id, ContextId> by_cgroup;
    };

    struct NamedStack {
        NamedContext* context = nullptr;
        FleetNames::Site site;
        StackId callers{};
        CauseId cause{};
    };

    [[nodiscard]] Counted counted() const {
        return query_->stacks || query_->inlines ? Counted::stacks : Counted::functions;
    }
    /// False if cgroup: matches none.
    bool choose_cgroups();
    [[nodiscard]] std::vector<StackSum> fetch_sums();
    [[nodiscard]] SumKeys with_slots(SumKeys keys, std::size_t count);
    void fetch_names(const std::vector<StackSum>& sums, const std::vector<StackSum>& wakes);
    template <class Row>
    void name_stacks(const std::vector<Row>& rows);
    template <class Row>
    void name_frames(std::vector<Row> rows);
    [[nodiscard]] std::optional<Column> column_of(const StackSum& sum, const NamedContext& context) const;
    [[nodiscard]] ContextId context_in(NamedContext& context, Id cgroup);
    /// For a comparison, whose sums do not tell hosts apart.
    void find_matching_recordings();
    void add_rows(const std::vector<StackSum>& sums, BlockKind kind);
    /// What the servers left out for cgroup: still counts towards the totals before any filter.
    void add_other_cgroups();

    Session* session_;
    const Query* query_;
    FleetSums* sums_;
    std::map<Id, std::uint32_t> recordings_;
    FleetNames names_;
    FleetFacts* facts_;

    std::map<EventKey, Column> first_columns_;  ///< What is summed over hosts goes to the first that fits.
    std::map<Column, EventSum> unplaced_;       ///< By those: the samples that are not in a row yet.
    std::map<Id, std::string> cgroups_;
    std::string any_chosen_cgroup_;
    SumKeys keys_;
    std::map<Id, NamedContext> contexts_;
    HashMap<Id, NamedStack> stacks_;
    std::map<BlockKey, std::vector<SampleRow>> blocks_;
};

}  // namespace op::fleet
