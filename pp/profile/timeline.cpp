#include "pp/profile/timeline.h"

#include <algorithm>

namespace op {

Timeline::Timeline(const Session& session, std::size_t wanted) : is_grid_(session.fleet.has_value()) {
    if (const std::optional<FleetFacts>& fleet = session.fleet) {
        for (Nanoseconds time = fleet->time.from; slots_.empty() || time < fleet->time.to;
             time += fleet->slot_length) {
            slots_.push_back({time, std::min(fleet->slot_length, fleet->time.to - time)});
            starts_.emplace_back(0, time);
        }
        return;
    }
    Nanoseconds whole = 0;
    for (const StoredRecording& recording : session.recordings) {
        for (const WindowSpan& window : recording.windows) {
            whole += window.length;
        }
    }
    const Nanoseconds shortest = std::max<Nanoseconds>(whole / wanted, 1);
    for (std::uint32_t index = 0; index < session.recordings.size(); ++index) {
        std::vector<WindowSpan> windows = session.recordings[index].windows;
        if (windows.empty()) {  // Otherwise its rows would fall in another recording's slot.
            windows.emplace_back();
        }
        std::ranges::sort(windows, {}, &WindowSpan::start);
        for (const WindowSpan& window : windows) {
            if (slots_.empty() || starts_.back().first != index || slots_.back().length >= shortest) {
                slots_.push_back({window.start_wall_time});
                starts_.emplace_back(index, window.start);
            }
            slots_.back().length += window.length;
        }
    }
}

std::uint32_t Timeline::slot_of(std::uint32_t recording, Nanoseconds time) const {
    recording = is_grid_ ? 0 : recording;
    auto slot = std::ranges::upper_bound(starts_, std::pair(recording, time));
    const bool precedes_its_windows = slot != starts_.end() && slot->first == recording &&
                                      (slot == starts_.begin() || std::prev(slot)->first != recording);
    if (slot != starts_.begin() && !precedes_its_windows) {
        --slot;
    }
    return static_cast<std::uint32_t>(slot - starts_.begin());
}

}  // namespace op
