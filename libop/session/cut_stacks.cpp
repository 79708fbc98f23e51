#include "libop/session/cut_stacks.h"

#include "libop/base/text.h"
#include "libop/session/accounts.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace op {
namespace {

/// Empty if the usual one holds.
std::string_view cure_with_perf(std::string_view reason) {
    static const std::map<std::string_view, std::string_view> cures{
        {"frame-pointers", "build with -fno-omit-frame-pointer, or use 'perf record --call-graph dwarf'"},
        {"depth", "raise kernel.perf_event_max_stack"},
        {"window", "copy more of the stack, as with 'perf record --call-graph dwarf,65528'"},
        {"unreadable-stack", "perf has no user stack for them, or not all of it; record with 'operf -g'"},
        {"image-unavailable", "give opimport the programs and libraries, and record with --buildid-all"},
    };
    const auto cure = cures.find(reason);
    return cure != cures.end() ? cure->second : "";
}

std::string cure_for(std::string_view reason, const Session& session) {
    const auto is_perfs = [](const Recording& recording) { return recording.driver == perf_data_driver; };
    if (!cure_with_perf(reason).empty() &&
        (reason == "frame-pointers" || std::ranges::all_of(session.recordings, is_perfs))) {
        return std::string(cure_with_perf(reason));
    }
    static const std::map<std::string_view, std::string_view> cures{
        {"depth", "raise --callgraph"},
        {"window", "raise --stack-size, or build with -fno-omit-frame-pointer"},
        {"shortened", "lower --frequency, as the recorder fell behind"},
        {"unreadable-stack",
         "record as root, at a --frequency that the recorder keeps up with, or build with "
         "-fno-omit-frame-pointer"},
        {"no-unwind-data", "build with -fasynchronous-unwind-tables or -fno-omit-frame-pointer"},
        {"other-stack",
         "their callers are on another stack, as a Java virtual thread's are; for Go, record as root, at a "
         "--frequency that the recorder keeps up with"},
        {"image-unavailable", "record as a user who can read the programs and libraries"},
        {"unmapped",
         "stacks were switched, as by greenlet, an unwind table is wrong, or code was mapped unseen; for the "
         "last two, rebuild it, or record as root"},
        {"bad-frame", "an unwind table is wrong; correct it, or leave it out"},
        {"kernel", "raise kernel.perf_event_max_stack"},
    };
    if (reason == "depth" && std::ranges::any_of(session.images, &Image::is_interpreter)) {
        return "at most 1,024 of Python's frames are kept; for opcontrol, raise --callgraph";
    }
    std::set<std::string_view> for_runtimes;
    for (const Image& image : session.images) {
        if (reason == "no-unwind-data" && !image.runtime->if_stacks_are_cut.empty()) {
            for_runtimes.insert(image.runtime->if_stacks_are_cut);
        }
    }
    std::string text;
    for (const std::string_view cure : for_runtimes) {
        text += fmt::format("{}; for other code, ", cure);
    }
    const auto cure = cures.find(reason);
    return text + std::string(cure != cures.end() ? cure->second : "record it again");
}

}  // namespace

StackCounts recorded_stack_counts(const Session& session) {
    const Accounts accounts = accounts_of(session.recordings);
    StackCounts counts{accounts.whole_stacks() + accounts.count(counter_group::truncated)};
    for (const auto& [name, count] : accounts.counters) {
        if (name.starts_with(counter_group::truncated)) {
            counts.cut[name.substr(counter_group::truncated.size())] = count;
        }
    }
    return counts;
}

void warn_of_cut_stacks(const StackCounts& counts, std::string_view whose, Session& session) {
    constexpr std::uint64_t min_cut = 20;
    std::uint64_t cut = 0;
    std::pair<std::uint64_t, std::string_view> commonest;
    for (const auto& [reason, count] : counts.cut) {
        if (reason != "exec-or-exit") {  // Those had no callers to lose.
            cut += count;
            commonest = std::max(commonest, {count, reason});
        }
    }
    if (cut >= min_cut && cut >= counts.all / 10) {
        session.warn(
            {"cut-stacks",
             fmt::format("{} of {} {} call stacks are truncated, so callers' totals are too low ({}: {}); {}",
                         cut, whose, counts.all, commonest.second, commonest.first,
                         cure_for(commonest.second, session))});
    }
}

}  // namespace op
