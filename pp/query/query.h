// What a report asks of a session. OpenSession::query() answers it.
#pragma once

#include "libop/symbols/demangle.h"
#include "pp/profile/profile.h"
#include "pp/select/specification.h"

namespace op {

/// How finely places are distinguished.
enum class Depth : std::uint8_t { images, functions, addresses };

enum class Lines : std::uint8_t {
    none,
    own,         ///< Each instruction has its own source line.
    inlined_at,  ///< Inlined code has the line that calls it in the outermost function.
};

/// What becomes of the tasks and CPUs that the session's separation keeps apart.
enum class Separated : std::uint8_t {
    in_columns,  ///< As in OProfile's tables.
    in_owners,   ///< For a format that nests.
    merged,      ///< Only events are columns.
};

/// What splits rows, besides the application.
struct Grouping {
    bool process = false;
    bool thread = false;  ///< Only with `process`.
    bool cpu = false;
    bool cgroup = false;
    bool host = false;
    bool repeat = false;  ///< The runs of `operf --repeat`. No report has rows for them.

    [[nodiscard]] bool any() const { return process || cpu || cgroup || host; }

    friend Grouping operator|(const Grouping& one, const Grouping& other) {
        return {one.process || other.process, one.thread || other.thread, one.cpu || other.cpu,
                one.cgroup || other.cgroup,   one.host || other.host,     one.repeat || other.repeat};
    }
};

/// What is summed even though the session's separation would keep it apart.
struct Merging {
    bool processes = false;  ///< Only with `threads`.
    bool threads = false;
    bool cpus = false;
    bool unit_masks = false;
    bool applications = false;       ///< Each image becomes its own application, after selection.
    std::vector<std::string> words;  ///< As typed.
};

struct StackQuery {
    bool inlined_frames = false;
    bool addresses = false;    ///< Otherwise the frames of one function and line are merged.
    bool timeline = false;     ///< Each stack keeps its slot of time.
    bool if_recorded = false;  ///< Do without stacks unless every recording has them.
    bool whole_waits = false;  ///< Otherwise a wait's stack ends in the function that asked for it.
    bool causes = false;       ///< This and the next: see WaitProfile.
    bool spans = false;
    Grouping detail;  ///< What splits the owners of stacks, besides Query::group_by.
};

/// What a query fails without.
enum class WaitNeed : std::uint8_t { none, totals, stacks };

struct Query {
    // Which samples.
    Specification specification;           ///< Its sessions and archive are the caller's to open.
    std::optional<Separation> separation;  ///< In place of the recorded one.
    bool exclude_dependent = false;
    std::vector<std::string> included_symbols;
    std::vector<std::string> excluded_symbols;
    bool one_event = false;     ///< Only the first of the selected events.
    bool allows_empty = false;  ///< A session without samples gives a warning, and not an error.
    WaitNeed wait_need = WaitNeed::none;
    bool latency = false;  ///< Only CPU samples, each divided by the number of tasks that were running.

    // How they are named.
    Depth depth = Depth::images;
    Lines lines = Lines::none;
    bool inlines = false;             ///< Inlined code belongs to the function that it came from.
    bool interpreter_frames = false;  ///< Otherwise their samples go to the function being interpreted.
    Demangle demangling = Demangle::normal;
    /// Needs a depth of functions or more. With stacks, an included symbol keeps all samples beneath it.
    std::optional<StackQuery> stacks;

    // How they are summed.
    Grouping group_by;
    Merging merge;
    Separated separated = Separated::in_columns;
    bool count_tasks = false;
    bool global_percent = false;  ///< Shares are of all samples, not of those that the filters leave.

    [[nodiscard]] bool has_inlined_frames() const { return stacks && stacks->inlined_frames; }
    [[nodiscard]] bool has_only_real_frames() const { return stacks && !stacks->inlined_frames; }
    [[nodiscard]] bool filters_symbols() const {
        return !included_symbols.empty() || !excluded_symbols.empty();
    }

    /// Whether it can leave out samples of the chosen events, sessions and span.
    [[nodiscard]] bool has_filters() const {
        const Specification& given = specification;
        return exclude_dependent || filters_symbols() || given.filters_samples() ||
               !(given.excluded_names.empty() && given.pids.empty() && given.tids.empty() &&
                 given.subtrees.empty() && given.counts.empty());
    }
};

}  // namespace op
