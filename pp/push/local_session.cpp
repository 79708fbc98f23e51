#include "pp/push/local_session.h"

#include "libop/session/window_sum.h"

namespace op::fleet {
namespace {

/// Adds only its accounts.
void take_in(Window& window, const Window& note) {
    const Nanoseconds length = window.length;
    const std::uint64_t stored = window.stored_samples.value_or(0) + note.stored_samples.value_or(0);
    extend(window, note);
    window.length = length;
    window.stored_samples = stored;
}

/// A window of no length has only counters, which go with the next window or else the last.
std::vector<LocalWindow> windows_of(const IndexedRecording& indexed) {
    std::vector<LocalWindow> windows;
    Window notes;
    indexed.windows.for_each_chosen([&](const Window& window) {
        if (window.length == 0) {
            take_in(notes, window);
        } else {
            take_in(windows.emplace_back(LocalWindow{window}), std::exchange(notes, {}));
        }
    });
    if (!windows.empty()) {
        take_in(windows.back(), notes);
    }
    return windows;
}

}  // namespace

Id id_of_recording(const Recording& recording) {
    return id_of(recording.host, recording.boot_id, recording.pid_namespace, recording.start_wall_time,
                 recording.target);
}

LocalSession::LocalSession(const std::string& path) : opened_(std::make_shared<IndexedDirectory>(path)) {
    const PrunedPart& pruned = opened_->index.pruned;
    std::uint64_t position = pruned.samples;
    for (const auto& [number, indexed] : opened_->index.recordings) {
        require_times(indexed.recording.driver, path);
        PushedRecording recording{{windows_of(indexed), indexed.state},
                                  id_of_recording(indexed.recording),
                                  number,
                                  indexed.recording,
                                  recordings_.empty() && pruned.samples != 0};
        recording.lacks_windows = recording.windows.empty() && indexed.state != RecordingState::running &&
                                  indexed.recording.start_wall_time > pruned.until;
        if (recording.lacks_windows) {
            recording.windows.push_back(
                {{.length = 1, .start_wall_time = indexed.recording.start_wall_time}});
        }
        for (LocalWindow& window : recording.windows) {
            window.position = position;
            position = window.end_position();
        }
        if (!recording.windows.empty()) {
            recordings_.push_back(std::move(recording));
        }
    }
}

OpenOptions LocalSession::options_for(const PushedRecording& recording, std::size_t first,
                                      std::size_t limit) const {
    OpenOptions options{
        .max_open_images = 0,
        .source = [opened = opened_](const Query&) -> SessionSnapshot {
            return {
                [opened](Session& session) { return std::make_unique<NativeDirectory>(session, *opened); }};
        },
        .keeps_recording =
            [id = recording.id](const Recording& other) { return id_of_recording(other) == id; }};
    const std::vector<LocalWindow>& windows = recording.windows;
    if (first != 0 || limit != windows.size()) {
        // Rows that no window covers go with the one before them.
        std::vector<WallSpan> spans;
        for (std::size_t i = first; i < limit; ++i) {
            const Nanoseconds length =
                i + 1 < windows.size() ? windows[i + 1].start - windows[i].start : end_of_time;
            spans.push_back(
                {i == 0 ? 0 : windows[i].start_wall_time, later_by(windows[i].start_wall_time, length)});
        }
        options.choose_spans = [all = joined(spans, second)](const std::vector<WallSpan>&) { return all; };
    }
    return options;
}

}  // namespace op::fleet
