// What a reporting tool asks of a session, and the one function that answers.
#pragma once

#include "libop/images/image_search.h"
#include "libop/symbols/demangle.h"
#include "pp/profile/profile.h"
#include "pp/select/specification.h"

namespace op {

/// How finely places are told apart.
enum class Depth : std::uint8_t { images, functions, addresses };

enum class Stacks : std::uint8_t { none, real_frames, with_inlined_frames };

/// What splits rows, besides the application.
struct Grouping {
    bool process = false;
    bool thread = false;  ///< Only with `process`.
    bool cpu = false;
    bool cgroup = false;
    bool repeat = false;  ///< The runs of `operf --repeat`. No report has rows for them.

    [[nodiscard]] bool any() const { return process || cpu || cgroup; }

    friend Grouping operator|(const Grouping& one, const Grouping& other) {
        return {one.process || other.process, one.thread || other.thread, one.cpu || other.cpu,
                one.cgroup || other.cgroup, one.repeat || other.repeat};
    }
};

/// What is summed, though the session's separation would keep it apart.
struct Merging {
    bool processes = false;  ///< Only with `threads`.
    bool threads = false;
    bool cpus = false;
    bool unit_masks = false;
    bool applications = false;       ///< Each image becomes its own application, after selection.
    std::vector<std::string> words;  ///< As they were given.
};

struct Query {
    std::string session_dir;  ///< Empty for the default.
    Specification specification;
    ImageSearch image_search;
    std::optional<Separation> separation;  ///< In place of the recorded one.
    bool exclude_dependent = false;
    std::vector<std::string> included_symbols;
    std::vector<std::string> excluded_symbols;
    bool global_percent = false;  ///< Shares are of all samples, and not of those that the filters leave.

    Depth depth = Depth::images;
    bool lines = false;
    bool inlined_at = false;  ///< Inlined code has the line that calls it in the outermost function.
    bool inlines = false;     ///< Inlined code belongs to the function that it came from.
    /// Needs a depth of functions or more. With stacks, an included symbol keeps all samples beneath it.
    Stacks stacks = Stacks::none;
    bool stacks_if_recorded = false;  ///< `stacks` applies only if every recording has them.
    bool frame_addresses = false;     ///< Without it, the frames of one function and line are one.
    Demangle demangling = Demangle::normal;
    Grouping group_by;
    Merging merge;
    bool count_tasks = false;
    /// Stacks keep their task and their slot of time, whatever the grouping. Needs `count_tasks`.
    bool stacks_by_task_and_time = false;
    Grouping stack_detail;   ///< What the owners of stacks tell apart besides `group_by`.
    bool one_event = false;  ///< For a format with room for only one: the first that is selected.
    /// For a format that people read: separation gives columns, and there must be samples.
    bool classes = true;
    bool task_columns = true;  ///< Without it, only events are columns, whatever the separation.
    /// With `classes`, for a format that nests: separated tasks and CPUs stay in the owners instead.
    bool nested_classes = false;

    /// Whether it can leave out samples of the chosen events, sessions and span.
    [[nodiscard]] bool has_filters() const;
};

/// Throws if there is no session or the query matches none of its samples.
[[nodiscard]] Profile run_query(Query query);

/// Puts the profile's warnings on standard error, and how many samples its filters left.
void print_warnings(const Profile& profile);

}  // namespace op
