#include "daemon/perf_data/unmarked_execs.h"

#include "libop/base/text.h"

#include <utility>

namespace op {

void UnmarkedExecs::add(Nanoseconds time, const TaskRenamed& renamed) {
    if (renamed.task.pid == renamed.task.tid) {
        marks_.emplace(std::pair(renamed.task.pid, time), renamed.comm);
    }
}

void UnmarkedExecs::add(Nanoseconds time, const CodeMapped& mapped) {
    const std::string_view name = base_name(mapped.path);
    if (name == "[vdso]" || (name.starts_with("ld-") && name.find(".so") != std::string_view::npos)) {
        marks_.emplace(std::pair(mapped.task.pid, time), std::nullopt);
    }
}

bool UnmarkedExecs::is_exec(Nanoseconds time, const TaskRenamed& renamed) const {
    // With a coarse clock several share a time. To miss an exec does less harm than to make one up.
    constexpr int max_tied = 64;
    const std::pair key(renamed.task.pid, time);
    auto own = marks_.end();
    auto mark = marks_.lower_bound(key);
    for (int tied = 0; mark != marks_.end() && mark->first == key; ++mark, ++tied) {
        if (tied == max_tied || (mark->second == renamed.comm && std::exchange(own, mark) != marks_.end())) {
            return false;
        }
    }
    const auto next = own != marks_.end() && renamed.task.tid == key.first ? std::next(own) : marks_.end();
    return next != marks_.end() && next->first.first == key.first && !next->second;
}

}  // namespace op
