#include "daemon/records/records.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <charconv>

namespace op {
namespace {

/// How far our time namespace has moved CLOCK_MONOTONIC, wrapped to 64 bits.
Nanoseconds time_namespace_offset() {
    const std::string offsets = read_file("/proc/self/timens_offsets").value_or("");
    std::string_view rest = offsets;
    if (take_word(rest) != "monotonic") {
        return 0;
    }
    const std::string_view whole = take_word(rest);
    std::int64_t seconds = 0;
    std::from_chars(whole.begin(), whole.end(), seconds);
    return static_cast<Nanoseconds>(seconds) * second + parse_number(take_word(rest)).value_or(0);
}

}  // namespace

Nanoseconds record_clock_now() {
    static const Nanoseconds offset = time_namespace_offset();
    return monotonic_now() - offset;
}

void RecordBatch::clear() {
    samples.clear();
    changes.clear();
    shrink_after_storm(changes);
    stacks.clear();
    python_code.clear();
    has_lost_python_code = false;
    counters = {};
}

void RecordBatch::hold(const std::shared_ptr<const StackChunk>& chunk, Nanoseconds time) {
    if (stacks.empty() || stacks.back().chunk != chunk) {
        stacks.push_back({chunk});
    }
    stacks.back().newest = std::max(stacks.back().newest, time);
}

}  // namespace op
