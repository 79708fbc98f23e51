#include "pp/fleet/fleet_sources.h"

#include "libop/format/entries.h"
#include "libop/session/hosts.h"
#include "libop/session/wall_span.h"

#include <ranges>

namespace op::fleet {
namespace {

struct LastHeard {
    Id source = 0;
    Nanoseconds end = 0;
    std::string state;
    std::uint32_t interval = 0;
    std::vector<std::string> codes;
    std::vector<std::string> messages;

    void columns(auto& column) {
        column("source", source);
        column("end", end);
        column("state", state);
        column("interval", interval);
        column("codes", codes);
        column("messages", messages);
    }
};

Source source_of(const SourceRow& row, const LastHeard& last) {
    std::optional<Recording> recording = decode_entry<Recording>(row.description);
    if (!recording || row.label_keys.size() != row.label_values.size() ||
        last.codes.size() != last.messages.size()) {
        throw row_binary::malformed_reply();
    }
    recording->host = row.host;
    Source source{.id = row.id,
                  .recording_id = row.recording,
                  .recording = std::move(*recording),
                  .state = value_named(last.state, SentState::finished),
                  .heard_until = last.end,
                  .interval = last.interval * second};
    for (std::size_t i = 0; i < row.label_keys.size(); ++i) {
        source.labels[row.label_keys[i]] = row.label_values[i];
    }
    for (std::size_t i = 0; i < last.codes.size(); ++i) {
        source.warnings.push_back({last.codes[i], last.messages[i]});
    }
    return source;
}

void read_last_heard(ClickHouse& server, const std::string& condition, const IdLists& lists,
                     std::map<Id, LastHeard>& heard) {
    for (const LastHeard& last : server.select<LastHeard>(
             fmt::format(
                 "SELECT source, max(end_ns), argMax(state, version), argMax(interval_s, version), "
                 "argMax(warnings.code, version), argMax(warnings.message, version) FROM {} WHERE {} AND "
                 "source != 0 GROUP BY source",
                 server.table(MinuteRow::table), condition),
             lists)) {
        heard.try_emplace(last.source, last);
    }
}

}  // namespace

std::vector<Source> read_sources(ClickHouse& server, Nanoseconds since) {
    const Nanoseconds first_day = std::min<Nanoseconds>(since / day, UINT16_MAX);
    const Nanoseconds day_before = std::max<Nanoseconds>(first_day, 1) - 1;
    std::map<Id, LastHeard> heard;
    read_last_heard(
        server,
        fmt::format("day >= toDate({}) AND minute >= toDateTime({})", first_day, seconds_of(time_at(since))),
        {}, heard);
    const std::vector<SourceRow> rows = server.select<SourceRow>(
        fmt::format("SELECT {} FROM {} WHERE day >= toDate({}) LIMIT 1 BY id",
                    row_binary::column_list<SourceRow>(), server.table(SourceRow::table), day_before));
    std::vector<Id> quiet;
    for (const SourceRow& row : rows) {
        if (!heard.contains(row.id)) {
            quiet.push_back(row.recording);
        }
    }
    if (!quiet.empty()) {
        read_last_heard(server, fmt::format("day >= toDate({}) AND recording IN quiet", day_before),
                        {{"quiet", quiet}}, heard);
    }
    std::vector<Source> sources;
    for (const SourceRow& row : rows) {
        if (const auto last = heard.extract(row.id)) {
            sources.push_back(source_of(row, last.mapped()));
        }
    }
    if (!heard.empty()) {
        throw Error(fmt::format("the fleet has samples of {} recordings that its table `sources` lacks",
                                heard.size()),
                    "Restore that table, or choose a later span with time:.");
    }
    std::ranges::sort(sources, {}, [](const Source& source) {
        return std::tie(source.recording.host, source.recording.start_wall_time, source.heard_until);
    });
    return sources;
}

std::vector<Warning> warn_of_silence(const std::vector<Source>& sources, Nanoseconds until) {
    // A later recording of the same thing takes over from an earlier one, whatever their labels.
    std::map<std::tuple<std::string, Scope, std::string>, const Source*> latest;
    Nanoseconds newest = 0;
    for (const Source& source : sources) {
        const Source*& known =
            latest[{source.recording.host, source.recording.scope, source.recording.target}];
        known = known == nullptr || source.heard_until >= known->heard_until ? &source : known;
        newest = std::max(newest, source.heard_until);
    }
    std::vector<std::string> silent;
    std::vector<std::string> stopped;
    for (const Source* source : std::views::values(latest)) {
        const Recording& recording = source->recording;
        const std::string label = fmt::format("{} ({})", recording.host, wall_time_text(source->heard_until));
        const Nanoseconds due = later_by(source->heard_until, 2 * source->interval + 10 * second);
        const bool is_daemon = recording.scope == Scope::machine || recording.scope == Scope::cgroup;
        if (source->is_chosen && source->state == SentState::running && due < until) {
            silent.push_back(label);
        } else if (source->is_chosen && is_daemon && due < std::min(until, newest)) {
            stopped.push_back(label);
        }
    }
    std::vector<Warning> warnings;
    if (!silent.empty()) {
        warnings.push_back({"silent-hosts", "these hosts fell silent, and their later samples are missing: " +
                                                brief_list(silent)});
    }
    if (!stopped.empty()) {
        warnings.push_back(
            {"stopped-hosts", "these hosts stopped recording before the others: " + brief_list(stopped)});
    }
    return warnings;
}

}  // namespace op::fleet
