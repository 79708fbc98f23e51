#include "libop/store/session.h"

#include <algorithm>

namespace op {

std::uint64_t Session::counted(std::string_view prefix) const {
    std::uint64_t total = 0;
    for (const StoredRecording& recording : recordings) {
        for (const auto& [name, count] : recording.counters) {
            total += name.starts_with(prefix) ? count : 0;
        }
    }
    return total;
}

void Session::warn(Warning warning) {
    if (std::ranges::find(warnings, warning) == warnings.end()) {
        warnings.push_back(std::move(warning));
    }
}

}  // namespace op
