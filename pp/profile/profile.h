// The answer to a query, which every report is drawn from: who ran what, and how much.
#pragma once

#include "libop/format/sample_block.h"
#include "libop/session/session.h"
#include "pp/profile/binary_origin.h"
#include "pp/profile/text_table.h"
#include "pp/profile/timeline.h"
#include "pp/profile/wait_profile.h"

#include <map>

namespace op {

enum class OwnerId : std::uint32_t { none };
enum class FunctionId : std::uint32_t { none };
enum class PlaceId : std::uint32_t { none };
enum class FrameId : std::uint32_t { none };

struct Count {
    std::uint64_t samples = 0;
    std::uint64_t weight = 0;
    double squares = 0;  ///< The sum of each sample's weight squared, which is the variance of `weight`.

    /// A stored row has no weights for its single samples, so they are taken as equal.
    static Count of_row(std::uint64_t samples, std::uint64_t weight) {
        const auto amount = static_cast<double>(weight);
        return {samples, weight, amount * amount / static_cast<double>(samples)};
    }

    Count& operator+=(const Count& other) {
        samples += other.samples;
        weight += other.weight;
        squares += other.squares;
        return *this;
    }
};

/// One for each of the profile's columns.
using Counts = std::vector<Count>;

/// Whose samples they are. Fields that the query does not distinguish keep their defaults.
struct Owner {
    TextId application{};
    TaskId process{};
    TaskId task{};
    TextId cgroup{};
    TextId host{};
    std::uint32_t cpu = no_cpu;
    std::uint32_t recording = 0;  ///< An index into Session::recordings, if that one is a repeat.

    friend auto operator<=>(const Owner&, const Owner&) = default;
};

struct Line {
    TextId file{};  ///< None without line data.
    std::uint32_t number = 0;
};

/// All the code of an image that has no name is one function.
struct Function {
    std::string name;           ///< Demangled as the query asked. Empty if unknown.
    std::uint64_t address = 0;  ///< For a function in several pieces, the lowest seen.
    Line entry;
    bool inlined = false;
    bool is_mark = false;  ///< Not code, but `[truncated]` or `<signal frame>` in a stack.
    // The symbol filters' verdict. Only stacks have functions that fail them.
    bool included = true;
    bool excluded = false;
    std::vector<std::string> aliases;  ///< Other functions that share its code, demangled like `name`.
    std::string shared_name;           ///< `f [shared with g]`, if there are any.

    /// For formats that do not list `aliases` separately.
    [[nodiscard]] const std::string& shown_name() const { return aliases.empty() ? name : shared_name; }
    [[nodiscard]] bool passes_filters() const { return included && !excluded; }
};

/// Where samples landed: an image, a function or an address, by the query's depth.
struct Place {
    ImageId image{};
    FunctionId function{};
    std::uint64_t address = 0;  ///< Link-time; or as it ran, for the kernel and anonymous code.
    Line line;
};

/// What tells columns apart.
enum class Axis : std::uint8_t { event, process, thread, cpu };

/// One column of counts, which OProfile calls a class.
struct Column {
    std::uint32_t event = 0;   ///< An index into Session::events.
    std::uint32_t number = 0;  ///< The pid, tid or CPU, on those axes.
    Count total;
    TaskId task{};              ///< On the process and thread axes.
    bool merges_masks = false;  ///< It sums several unit masks of its event.
    Count unfiltered;           ///< With `global_percent`: what `total` would be with no filter.
};

struct EntryKey {
    OwnerId owner{};
    PlaceId place{};
    std::uint32_t column = 0;

    friend bool operator==(const EntryKey&, const EntryKey&) = default;
};

struct Entry : EntryKey {
    Count count;
};

/// A position within one function of a stack. Inlined functions share an address with their host.
struct Frame {
    PlaceId function{};         ///< The place of the function as a whole.
    std::uint64_t address = 0;  ///< If the query asked for the addresses of frames.
    Line line;                  ///< If the query asked for lines.
};

/// A node in the prefix tree of all stacks.
struct Call {
    CallId caller{};  ///< None at a root.
    FrameId frame{};

    friend bool operator==(const Call&, const Call&) = default;
};

struct StackKey {
    OwnerId owner{};  ///< Its application is the program that ran, or none if those are merged.
    TextId comm{};    ///< The thread's name at the time.
    CallId innermost{};
    std::uint32_t column = 0;
    std::uint32_t slot = 0;  ///< In Profile::slots, if the query asked for times.

    friend bool operator==(const StackKey&, const StackKey&) = default;
};

struct StackEntry : StackKey {
    Count count;
};

/// A pair of caller and callee, from a recording that has those in place of stacks.
struct ArcEntry {
    EntryKey caller;  ///< The place is that of a whole function.
    EntryKey callee;  ///< In the same column.
    Count count;
};

struct Profile {
    Session session;                   ///< Its warnings include the query's.
    std::vector<std::string> notices;  ///< What the query chose or merged by itself.
    Separation separation;             ///< How its samples were filed.
    TextTable texts;
    IdTable<ImageId, TextId> image_paths;
    IdTable<OwnerId, Owner> owners;
    IdTable<FunctionId, Function> functions;
    IdTable<PlaceId, Place> places;
    /// The MD5 that an image's debug data gives for the file of a place's line. Empty if it gives none.
    std::map<std::pair<ImageId, TextId>, std::string> source_checksums;
    std::map<ImageId, BinaryOrigin> origins;  ///< Of the images that have lines.

    Axis axis = Axis::event;
    std::vector<Column> columns;            ///< Each has samples.
    std::vector<Entry> entries;             ///< No two have the same owner, place and column.
    std::vector<Count> unfiltered;          ///< By event: all its samples, if it was chosen.
    std::vector<bool> matching_recordings;  ///< Whether the specification keeps any of each one's samples.
    bool global_percent = false;            ///< See Query.

    // If the query asked for stacks.
    IdTable<FrameId, Frame> frames;
    IdTable<CallId, Call> calls;     ///< Callers come first. Symbol filters can leave some unused.
    std::vector<StackEntry> stacks;  ///< The same samples as `entries`. No two have the same key.
    std::vector<TimeSlot> slots;
    std::vector<ArcEntry> arcs;  ///< Not with inlined frames. Their samples are single frames in `stacks`.

    WaitProfile waits;

    IdTable<TaskId, std::string> process_names;  ///< By a process's first task.
    std::vector<Count> task_counts;              ///< By task id, if the query asked for them.
    std::vector<bool> chosen_tasks;  ///< Likewise: whether it has samples, or was selected without any.

    [[nodiscard]] Counts column_totals() const;
    [[nodiscard]] Count total() const;
    [[nodiscard]] Count unfiltered_total() const;
    /// The denominator of shares: for one column, for each column, and for all together.
    [[nodiscard]] const Count& whole_of(const Column& column) const {
        return global_percent ? column.unfiltered : column.total;
    }
    [[nodiscard]] Counts column_wholes() const;
    [[nodiscard]] Count whole() const;
    /// The name of its thread, or of its process where threads are not told apart.
    [[nodiscard]] const std::string& name_of(const Owner& owner) const;
};

/// `f [shared with g]`, for a function that has aliases.
[[nodiscard]] std::string shared_name_of(const Function& function);

/// The function's name, or "[unknown]". It is not yet safe for a terminal.
[[nodiscard]] std::string_view symbol_name(const Profile& profile, const Place& place);

/// The same without the functions that share its code, for a format that lists those separately.
[[nodiscard]] std::string_view own_symbol_name(const Profile& profile, const Place& place);

/// How many samples the filters left. Empty if they left all.
[[nodiscard]] std::string filter_summary(const Profile& profile);

/// By weight, from 0 to 100.
[[nodiscard]] double percent(const Count& part, const Count& whole);

/// Whether some column has at least `threshold` percent.
[[nodiscard]] bool reaches(const Counts& counts, const Counts& totals, double threshold);

/// Compares the first column, and then those after it.
[[nodiscard]] std::strong_ordering compare_cost(const Counts& left, const Counts& right);

void add_counts(Counts& sum, const Counts& more);

/// By task id: the task counts of each task and of all that it made, directly or not.
[[nodiscard]] std::vector<Count> subtree_counts(const Profile& profile);

/// A process has its first task's last name, unless another of its threads took over by exec.
[[nodiscard]] IdTable<TaskId, std::string> name_processes(const Session& session);

}  // namespace op
