#include "daemon/runtimes/python/python_groups.h"

#include <ranges>

namespace op {
namespace {

/// For a few instructions, the innermost call has only one of its frame and its anchor. So the two lists are
/// matched from their outer ends, if those are known.
void pair_with_anchors(std::span<const opkin_python_frame> entries, bool is_cut,
                       std::vector<PythonGroup>& groups) {
    for (const opkin_python_frame& entry : entries) {
        if (entry.is_anchor == 0) {
            groups.push_back({{&entry, 1}});
        }
    }
    const std::ptrdiff_t extra_frames = 2 * std::ssize(groups) - std::ssize(entries);
    std::ptrdiff_t index = is_cut ? 0 : extra_frames;
    for (const opkin_python_frame& entry : entries) {
        if (entry.is_anchor != 0 && index++ >= 0 && index <= std::ssize(groups)) {
            groups[static_cast<std::size_t>(index - 1)].anchor = entry.value;
        }
    }
    std::erase_if(groups, [](const PythonGroup& group) { return group.anchor == 0; });
}

/// Beyond the copied stack, only return addresses are known. No evaluator there is starting or ending, so
/// they can be counted off.
bool place_by_position(std::span<PythonGroup> groups, std::span<const UserFrame> frames, std::size_t first,
                       const std::function<bool(const UserFrame&)>& is_evaluator) {
    if (std::ranges::count_if(frames.subspan(first), is_evaluator) != std::ssize(groups)) {
        return false;
    }
    for (std::size_t index = first; !groups.empty(); ++index) {
        if (is_evaluator(frames[index])) {
            groups.front().host = index;
            groups = groups.subspan(1);
        }
    }
    return true;
}

}  // namespace

void group_python_frames(const StackCopy& stack, opkin_python_anchors anchors,
                         std::vector<PythonGroup>& groups) {
    groups.clear();
    std::span<const opkin_python_frame> rest = stack.python_frames;
    if (anchors == OPKIN_CFRAME_FOR_EACH_FRAME) {
        pair_with_anchors(rest, (stack.python_flags & OPKIN_PYTHON_CUT) != 0, groups);
        rest = {};
    }
    for (std::uint64_t before = 0; !rest.empty();) {
        const auto next = std::ranges::find(rest, 1U, &opkin_python_frame::is_anchor);
        const std::uint64_t after = next != rest.end() ? next->value : 0;
        if (next != rest.begin()) {
            groups.push_back({{rest.begin(), next}, anchors == OPKIN_CFRAME_BEFORE_GROUP ? before : after});
        }
        before = after;
        rest = {next != rest.end() ? next + 1 : next, rest.end()};
    }
}

bool place_python_groups(std::span<PythonGroup> groups, std::vector<UserFrame>& frames, WalkEnd& end,
                         const std::function<bool(const UserFrame&)>& is_evaluator) {
    // The number of frames whose place on the stack is known. The last of them has no known end.
    const auto known =
        static_cast<std::size_t>(std::ranges::find(frames, 0U, &UserFrame::stack_pointer) - frames.begin());
    std::size_t next = 0;
    for (; !groups.empty(); groups = groups.subspan(1)) {
        const std::uint64_t anchor = groups.front().anchor;
        const auto holds_group = [&](std::size_t index) {
            return anchor != 0
                       ? frames[index].stack_pointer <= anchor && anchor < frames[index + 1].stack_pointer
                       : is_evaluator(frames[index]);
        };
        std::size_t host = next;
        while (host + 1 < known && !holds_group(host)) {
            ++host;
        }
        if (host + 1 >= known) {
            break;
        }
        groups.front().host = host;
        next = host + 1;
    }
    if (groups.empty()) {
        return true;
    }
    if (known == 0 ||
        (groups.front().anchor != 0 && groups.front().anchor < frames[known - 1].stack_pointer)) {
        return false;
    }
    if (known < frames.size()) {
        if (!end.cut && place_by_position(groups, frames, known - 1, is_evaluator)) {
            return true;
        }
        frames.resize(known);
        end.cut = Counter::truncated_window;
    }
    for (PythonGroup& group : groups) {
        group.host = known - 1;
    }
    return end.cut.has_value();
}

}  // namespace op
