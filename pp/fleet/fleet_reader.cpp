#include "pp/fleet/fleet_reader.h"

#include "libop/base/progress.h"
#include "libop/reader/directory_reader.h"
#include "libop/session/hosts.h"
#include "libop/session/wall_span.h"
#include "pp/fleet/fleet_rows.h"
#include "pp/fleet/fleet_sources.h"
#include "pp/fleet/schema.h"
#include "pp/fleet/window_accounts.h"
#include "pp/select/host_selection.h"

namespace op::fleet {
namespace {

void check_fleet_can_answer(const Query& query) {
    const Specification& given = query.specification;
    const Separation separation = query.separation.value_or(Separation{});
    for (const auto& [is_asked, what] : std::initializer_list<std::pair<bool, std::string_view>>{
             {query.depth == Depth::addresses, "a report by address, source line or instruction"},
             {!given.pids.empty() || !given.tids.empty(), "choosing by tgid: or tid:"},
             {!given.subtrees.empty(), "subtree:"},
             {query.group_by.process || separation.thread, "telling processes or threads apart"},
             {query.group_by.cpu || separation.cpu || !given.cpus.empty(), "telling CPUs apart"},
             {query.latency, "--latency"},
             {query.interpreter_frames, "--interpreter-frames"}}) {
        if (is_asked) {
            throw needs_local_session(what);
        }
    }
}

/// What the servers summed for one source.
struct SourceSums {
    NamedAccounts accounts;
    WallSpan time{end_of_time, 0};
    Nanoseconds unsent_until = 0;
};

Error nothing_from(const std::vector<Source>& sources, const WallSpan& asked,
                   const std::vector<Warning>& silence) {
    std::map<std::string, Nanoseconds> last;
    for (const Source& source : sources) {
        if (source.is_chosen) {
            last[source.recording.host] = std::max(last[source.recording.host], source.heard_until);
        }
    }
    std::set<std::string> hosts;
    for (const auto& [host, time] : last) {
        hosts.insert(fmt::format("{} ({})", host, wall_time_text(time)));
    }
    std::string cure = fmt::format("Their last samples are from: {}.", brief_list(hosts));
    for (const Warning& warning : silence) {
        cure += fmt::format("\nWarning: {}.", warning.message);
    }
    return Error(fmt::format("nothing was recorded in the span {} on the chosen hosts", span_text(asked)),
                 cure + "\nChoose another span, or other hosts.");
}

class FleetReader : public DirectoryReader {
public:
    FleetReader(Session& session, ClickHouse& server, Query query)
        : session_(&session), server_(&server), query_(std::move(query)), about_(read_about(server)) {
        const std::optional<WallSpan> covered = read_time_covered(server);
        if (!covered) {
            throw Error(fmt::format("the fleet at {} has no samples", server.address().origin),
                        fmt::format("Run 'oppush URL' on a host that records. Samples are kept for {} days.",
                                    about_.retention_days));
        }
        covered_ = *covered;
    }

    void describe_times(std::vector<WallSpan>& covered, PrunedPart& /*pruned*/) const override {
        covered.push_back(covered_);
    }

    bool load(MergeIndex& shared, const std::vector<WallSpan>& spans) override {
        const Progress progress = Progress::nested("asking the fleet");
        const WallSpan asked = spans.empty() ? WallSpan{0, end_of_time}
                                             : WallSpan{std::ranges::min(spans, {}, &WallSpan::from).from,
                                                        std::ranges::max(spans, {}, &WallSpan::to).to};
        if (asked.to <= covered_.from) {
            return false;
        }
        FleetSums sums(*server_, spans);
        std::vector<Source> sources =
            read_sources(*server_, sums.has_minutes() ? seconds_of(sums.minute_range().first) * second
                                                      : std::min(asked.from, covered_.to));
        if (!choose_sources(sources, shared, sums)) {
            return false;
        }
        const std::vector<Warning> silence = warn_of_silence(sources, std::min(asked.to, about_.wall_time()));
        std::map<Id, std::uint32_t> indexes = add_recordings(sources, sums.accounts(), shared);
        if (indexes.empty()) {
            throw nothing_from(sources, asked, silence);
        }
        std::ranges::for_each(silence, [&](const Warning& warning) { session_->warn(warning); });
        if (asked.from != 0 && asked.from < about_.kept_since()) {
            session_->warn(
                {"expired", "the fleet keeps nothing from before " + wall_time_text(about_.kept_since())});
        }
        rows_.emplace(*session_, query_, sums, std::move(indexes));
        return true;
    }

    void read_samples(const SessionReader::SampleVisitor& visit) override {
        if (rows_) {
            rows_->visit(visit);
        }
    }

    void copy(const SessionReader::RowFilter&, const SessionReader::FileVisitor&, bool) override {
        throw needs_local_session("an archive");
    }

private:
    bool choose_sources(std::vector<Source>& sources, MergeIndex& shared, FleetSums& sums) const {
        std::vector<Id> ids;
        std::vector<Id> recordings;
        std::set<std::string> labels;
        bool keeps_some_host = false;
        for (Source& source : sources) {
            if (!shared.keeps(source.recording)) {
                continue;
            }
            keeps_some_host = true;
            for (const auto& [key, value] : source.labels) {
                labels.insert(fmt::format("{}={}", key, value));
            }
            source.is_chosen = keeps_labels(query_.specification, source.labels);
            if (source.is_chosen) {
                ids.push_back(source.id);
                recordings.push_back(source.recording_id);
            }
        }
        if (keeps_some_host && ids.empty()) {
            throw Error("label: and label-exclude: leave no host to report on",
                        labels.empty()
                            ? "The hosts have no labels. Give them some with 'oppush --label KEY=VALUE'."
                            : fmt::format("The labels are: {}.", brief_list(labels, 50)));
        }
        if (sources.empty()) {
            throw row_binary::malformed_reply();
        }
        for (const std::string& item : query_.specification.excluded_labels) {
            const auto is_excluded = [&](const Source& source) {
                return !keeps_labels({.excluded_labels{item}}, source.labels);
            };
            if (std::ranges::none_of(sources, is_excluded)) {
                session_->warn({"unmatched-filter",
                                fmt::format("nothing in the fleet matches 'label-exclude:{}'", item)});
            }
        }
        if (ids.size() != sources.size()) {
            sums.choose_sources(ids, recordings);
        }
        return !ids.empty();
    }

    /// Returns each source's index in the session.
    std::map<Id, std::uint32_t> add_recordings(const std::vector<Source>& sources,
                                               const std::vector<AccountSum>& accounts, MergeIndex& shared) {
        std::map<Id, SourceSums> by_source;
        for (const AccountSum& account : accounts) {
            SourceSums& sums = by_source[account.source];
            sums.accounts[account.name] += account.total;
            sums.time = {std::min(sums.time.from, account.time.from),
                         std::max(sums.time.to, account.time.to)};
            sums.unsent_until =
                std::max(sums.unsent_until, account.name == unsent_account ? account.time.to : 0);
        }
        std::map<Id, std::uint32_t> indexes;
        HostWarnings warnings;
        for (const Source& source : sources) {
            if (const auto sums = by_source.find(source.id); source.is_chosen && sums != by_source.end()) {
                indexes[source.id] = RecordingMerger(*session_, shared, source.recording).index();
                describe(session_->recordings.back(), source, sums->second);
                for (const Warning& warning : source.warnings) {
                    warnings.add(source.recording.host, warning);
                }
            }
        }
        warnings.move_to(*session_);
        return indexes;
    }

    void describe(StoredRecording& recording, const Source& source, SourceSums sums) {
        const WallSpan& time = sums.time;
        if (time.from > time.to || time.to / second >= UINT32_MAX) {
            throw row_binary::malformed_reply();
        }
        if (std::optional<UsedSpan>& span = session_->span) {
            span->from = span->to == 0 ? time.from : std::min(span->from, time.from);
            span->to = std::max(span->to, time.to);
            span->windows += std::max<std::uint64_t>(sums.accounts[windows_account], 1);
            span->recorded += sums.accounts[length_account];
        }
        if (const auto unsent = sums.accounts.find(unsent_account); unsent != sums.accounts.end()) {
            session_->pruned.samples += unsent->second;
            session_->pruned.until = std::max(session_->pruned.until, sums.unsent_until);
        }
        set_accounts(recording, std::move(sums.accounts));
        recording.labels = source.labels;
        constexpr std::array states{RecordingState::running, RecordingState::running,
                                    RecordingState::cut_short, RecordingState::finished};
        recording.state = states.at(static_cast<std::size_t>(source.state));
        recording.separation.thread = recording.separation.cpu = recording.is_repeat = recording.has_arcs =
            false;
        recording.windows = {
            {time.from - std::min(time.from, recording.start_wall_time), time.to - time.from, time.from}};
    }

    Session* session_;
    ClickHouse* server_;
    Query query_;
    About about_;
    WallSpan covered_;
    std::optional<FleetRows> rows_;
};

}  // namespace

Error needs_local_session(std::string_view what) {
    return Error(
        fmt::format("{} needs a local session", what),
        "A fleet has sums by function, stack, thread name and cgroup, and no tasks, CPUs, binaries or "
        "sources. Find the host with --group-by=host, and ask there.");
}

SnapshotSource open_fleet(const std::string& url) {
    constexpr Nanoseconds timeout = 10 * minute;
    const auto server = std::make_shared<ClickHouse>(parse_server_url(url), find_credentials(), timeout);
    return [server](const Query& query) -> SessionSnapshot {
        check_fleet_can_answer(query);
        return {[server, query](Session& session) {
            return std::make_unique<FleetReader>(session, *server, query);
        }};
    };
}

}  // namespace op::fleet
