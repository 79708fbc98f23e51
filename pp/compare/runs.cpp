#include "pp/compare/runs.h"

#include "pp/compare/comparability.h"

#include <algorithm>

namespace op {
namespace {

/// A span can cut a run anywhere.
bool is_repeats_of_one_command(const Profile& profile) {
    const Session& session = profile.session;
    return !session.span && std::ranges::all_of(session.recordings, [&](const StoredRecording& recording) {
        return recording.is_repeat && recording.target == session.recordings.front().target &&
               std::ranges::count(recording.event_indexes, profile.columns.front().event) != 0;
    });
}

/// By recording: whether its command, which is its first task, ran to a successful end.
std::vector<bool> find_successes(const Session& session) {
    std::vector<bool> successes;
    successes.reserve(session.recordings.size());
    for (const StoredRecording& recording : session.recordings) {
        successes.push_back(recording.state == RecordingState::finished);
    }
    std::vector<bool> seen(successes.size());
    for (const Task& task : session.tasks) {
        if (!seen[task.recording] && task.exit && task.exit->wait_status.value_or(0) != 0) {
            successes[task.recording] = false;
        }
        seen[task.recording] = true;
    }
    return successes;
}

}  // namespace

Runs::Runs(Profile& profile, bool as_time)
    : recordings_(profile.session.recordings.size()), positions_(recordings_, 0) {
    scales_.assign(recordings_, as_time ? nanoseconds_per_event(profile).value_or(1) : 1);
    if (!is_repeats_of_one_command(profile)) {
        return;
    }
    for (std::size_t i = 0; as_time && i < recordings_; ++i) {  // The clock rate is part of what varies.
        scales_[i] = nanoseconds_per_event(profile, i).value_or(scales_[i]);
    }
    std::vector<bool> kept = find_successes(profile.session);
    if (std::ranges::none_of(profile.entries, [&](const Entry& entry) {
            return kept[profile.owners[entry.owner].recording];
        })) {
        kept.assign(kept.size(), true);
    }
    count_ = 0;
    for (std::size_t i = 0; i < kept.size(); ++i) {
        positions_[i] = kept[i] ? std::optional(count_++) : std::nullopt;
    }
    failed_ = recordings_ - count_;
    recordings_ = count_;
    const auto has_failed = [&](const auto& entry) { return !kept[profile.owners[entry.owner].recording]; };
    std::erase_if(profile.entries, has_failed);
    std::erase_if(profile.stacks, has_failed);
    Count& total = profile.columns.front().total = {};
    for (const Entry& entry : profile.entries) {
        total += entry.count;
    }
}

void Runs::scale_by(double scale) {
    scale_ = scale;
    std::ranges::for_each(scales_, [&](double& each) { each *= scale; });
}

double Runs::amount_of(std::uint64_t weight, std::size_t recording) const {
    return static_cast<double>(weight) * scales_[recording] / static_cast<double>(count_);
}

void Runs::add(Cost& cost, const Count& count, const Owner& owner) const {
    cost.samples += count.samples;
    const double step = amount_of(1, owner.recording);
    cost.amount += amount_of(count.weight, owner.recording);
    cost.squares += count.squares * step * step;
    if (count_ > 1) {
        cost.runs.resize(count_);
        cost.runs[positions_[owner.recording].value_or(0)] +=
            static_cast<double>(count.weight) * scales_[owner.recording];
    }
}

}  // namespace op
