#include "pp/push/pusher.h"

#include "libop/base/file_io.h"
#include "libop/base/tool.h"
#include "libop/format/entries.h"
#include "libop/format/layout.h"
#include "libop/oprofile/oprofile_session.h"
#include "pp/command/session_search.h"

#include <malloc.h>

namespace op::fleet {
namespace {

/// Tells a session's failure from the fleet's.
class UnreadSession : public Error {
public:
    explicit UnreadSession(const Error& error) : Error(error) {}
};

auto reading(auto read) {
    try {
        return read();
    } catch (const Error& error) {
        throw UnreadSession(error);
    }
}

Id directory_of(const PushedRecording& recording) {
    return id_of(recording.description.host, recording.description.directory_id);
}

void complete_rows(Batch& batch, const PushPlan& plan, const PushedRecording& recording,
                   Nanoseconds interval) {
    for (MinuteRow& row : batch.minutes) {
        row.directory = directory_of(recording);
        row.number = recording.number;
        row.interval = static_cast<std::uint32_t>(interval / second);
    }
    for (const DateTime emptied : plan.emptied) {
        batch.minutes.push_back({{emptied, plan.minutes.front().version}});
    }
    for (MinuteRow& row : batch.minutes) {
        row.day = day_of(row.minute);
        row.recording = recording.id;
    }
}

}  // namespace

Pusher::Manifests Pusher::manifests() const {
    Manifests stamps;
    for (const std::string& path : all_sessions_in(options_.session_dir)) {
        const UniqueFd manifest = open_regular_file(path + "/" + layout::manifest);
        stamps[path] = stamp_of(manifest.get()).value_or(FileStamp{});
    }
    return stamps;
}

PushOutcome Pusher::push(Nanoseconds interval) {
    interval_ = interval;
    outcome_ = {};
    seen_manifests_ = manifests();
    // It is put back only after a success. A new one also drops the days that have expired.
    std::unique_ptr<FleetLink> link = std::move(link_);
    if (!link) {
        finished_.clear();
    }
    if (!link || wall_clock_now() / day != linked_at_ / day) {
        link = std::make_unique<FleetLink>(link_options_);
        linked_at_ = wall_clock_now();
    }
    images_.drop_changed();
    Manifests finished;
    for (const auto& [path, stamp] : seen_manifests_) {
        try {
            if (const auto done = finished_.find(path);
                (done != finished_.end() && done->second == stamp) || push_session(path, *link)) {
                finished[path] = stamp;
            }
        } catch (const UnreadSession& error) {
            outcome_.has_unread_session = true;
            warn_once(fmt::format("{} is not sent: {}", path, error.what()));
        }
    }
    finished_ = std::move(finished);
    link_ = std::move(link);
    malloc_trim(0);
    return outcome_;
}

bool Pusher::push_session(const std::string& path, FleetLink& link) {
    if (is_oprofile_session(path)) {
        warn_once(fmt::format("{} is not sent, as OProfile kept no times", path));
        return true;
    }
    const LocalSession session = reading([&] { return LocalSession(path); });
    bool is_finished = !session.is_being_written();
    for (const PushedRecording& recording : session.recordings()) {
        if (recording.windows.front().start_wall_time < link.about().kept_since() &&
            link.sent_of(recording).empty()) {
            warn_once(fmt::format("what {} has from before {} is not sent, as the fleet keeps {} days", path,
                                  wall_time_text(link.about().kept_since()), link.about().retention_days));
        }
        is_finished &= push_recording(session, recording, link);
    }
    return is_finished;
}

bool Pusher::push_recording(const LocalSession& session, const PushedRecording& recording, FleetLink& link) {
    constexpr Nanoseconds max_wait_for_images = 2 * minute;
    std::vector<MinuteHead>& sent = link.sent_of(recording);
    if (recording.lacks_windows && !sent.empty()) {
        return true;
    }
    const SourceRow source = source_of(recording);
    PlanLimits limits{session.read_at(), source.id, link.about().kept_since(), options_.whole_minutes};
    if (recording.follows_pruned && sent.empty()) {
        limits.earlier_position =
            link.position_before(directory_of(recording), recording.number, recording.windows.front());
    }
    for (PushPlan plan; plan = plan_push(recording, sent, limits), !plan.minutes.empty();
         note_sent(plan, sent)) {
        const PlannedMinute& first = plan.minutes.front();
        const bool may_wait =
            recording.state <= SentState::stopped && wall_clock_now() - first.start < max_wait_for_images;
        std::optional<Batch> batch =
            reading([&] { return read_batch(session, recording, plan, images_, may_wait); });
        if (!batch) {
            return false;
        }
        complete_rows(*batch, plan, recording, interval_);
        link.send(source, *batch);

        const bool is_new = sent.empty() || first.from >= sent.back().to;
        const std::uint64_t reached = is_new ? recording.windows[first.first].position : sent.back().position;
        outcome_.samples += plan.minutes.back().position - std::min(reached, plan.minutes.back().position);
        outcome_.unsent += is_new ? first.unsent : 0;
        ++outcome_.inserts;
    }
    return recording.state > SentState::stopped;
}

SourceRow Pusher::source_of(const PushedRecording& recording) const {
    Recording description = recording.description;
    SourceRow source{{.recording = recording.id}, options_.host.empty() ? description.host : options_.host};
    for (const auto& [key, value] : options_.labels) {
        source.label_keys.push_back(key);
        source.label_values.push_back(value);
    }
    source.kernel = description.kernel_release;
    source.cpu_model = description.cpu_model;
    description.host = description.boot_id = description.pid_namespace = description.directory_id = "";
    source.description = encode_entry(description);
    source.id = id_of(source);
    return source;
}

void Pusher::warn_once(const std::string& message) {
    constexpr std::size_t max_remembered = 1000;
    if (warned_.size() == max_remembered) {
        warned_.clear();
    }
    if (warned_.insert(message).second) {
        print_warning(message);
    }
}

}  // namespace op::fleet
