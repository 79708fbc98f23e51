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

/// A daemon writes no windows while sampling is stopped.
SentState sent_state(RecordingState state, const std::vector<LocalWindow>& windows) {
    constexpr Nanoseconds max_pause = 6 * second;
    if (state != RecordingState::running) {
        return state == RecordingState::finished ? SentState::finished : SentState::cut_short;
    }
    return !windows.empty() &&
                   windows.back().start_wall_time + windows.back().length + max_pause < wall_clock_now()
               ? SentState::stopped
               : SentState::running;
}

void require_whole(const IndexedRecording& indexed) {
    bool is_filtered = std::ranges::count(indexed.warnings, "left-out", &Warning::code) != 0;
    indexed.windows.for_each_chosen([&](const Window& window) {
        is_filtered |= std::ranges::any_of(window.counters, [](const NamedCount& counter) {
            return counter.name.starts_with(counter_group::left_out) && counter.count != 0;
        });
    });
    if (is_filtered) {
        throw Error("it is an archive of part of a session, which would keep the whole from being sent");
    }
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
        require_whole(indexed);
        PushedRecording recording{{windows_of(indexed)},
                                  id_of_recording(indexed.recording),
                                  number,
                                  indexed.recording,
                                  recordings_.empty() && pruned.samples != 0};
        recording.state = sent_state(indexed.state, recording.windows);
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
