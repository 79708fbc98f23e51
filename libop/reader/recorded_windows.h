// One recording's windows: which of them a span chooses, and whether their rows are all there.
#pragma once

#include "libop/session/wall_span.h"

#include <functional>

namespace op {

/// "Notes" are windows of length 0. They carry counters that belong to no span of time.
[[nodiscard]] Window pruned_note(const PrunedPart& pruned);
[[nodiscard]] Window missing_note(std::uint64_t samples);

/// Add the windows, call arrange() and perhaps choose(), and then pass each block of samples to admit().
///
/// A block belongs to the window that contains its start. It is "unlisted" if that window is damaged or not
/// yet written. Its wall time is then reckoned from the window before.
class RecordedWindows {
public:
    /// `is_settled` means that all its rows were written before the sample files were measured.
    void add(Window window, bool is_settled);

    /// Sorts the windows. Returns the recording's `start_wall_time`, or an estimate if that is 0.
    Nanoseconds arrange(Nanoseconds start_wall_time);

    /// Leaves only the windows that overlap one of `spans` chosen.
    void choose(std::vector<WallSpan> spans);

    /// The parts of the recording's own time whose blocks a span needs: in order, and apart. They include one
    /// more window on each side, since a late sample is stored with the window after its own.
    [[nodiscard]] std::vector<WallSpan> needed_times() const;

    /// Whether the samples that were admitted in needed_times() are exactly those that were stored there.
    [[nodiscard]] bool found_all_needed() const;

    /// The other windows' blocks will not be read, so their samples are not missing.
    void skip_unneeded();

    /// Counts the block's samples as found, and says whether it is chosen.
    [[nodiscard]] bool admit(const SampleBlock& block);

    /// Records that a copy omits that many samples of an admitted block.
    void leave_out(const SampleBlock& block, std::uint64_t samples);

    /// The chosen windows, then the notes, which have no place in time.
    void for_each_chosen(const std::function<void(const Window&)>& visit) const;
    /// The same, with the samples that were found and not left out as their `stored_samples`.
    [[nodiscard]] std::vector<Window> copies() const;

    [[nodiscard]] bool has_chosen() const;
    [[nodiscard]] std::vector<WallSpan> covered() const;
    /// Where the last window ends.
    [[nodiscard]] Nanoseconds duration() const;
    [[nodiscard]] Nanoseconds wall_time_of(Nanoseconds time) const;
    /// Where the window after the last chosen one starts, or end_of_time if there is none.
    [[nodiscard]] Nanoseconds end_of_choice() const;

    // Once all blocks have been admitted.

    /// The chosen windows and unlisted blocks, in the recording's own time: in order, and apart.
    [[nodiscard]] std::vector<WallSpan> chosen_times() const;
    void add_to(UsedSpan& used) const;

    /// Samples that the chosen windows stored and that were not found. With `lists_all`, no window is
    /// missing, so unlisted rows count as found.
    [[nodiscard]] std::uint64_t missing_samples(bool lists_all) const;
    /// Samples that were found beyond what the windows stored.
    [[nodiscard]] std::uint64_t surplus_samples() const;
    /// The unlisted samples, if they span more than the one window that a recorder can be ahead by.
    [[nodiscard]] std::uint64_t unaccounted_samples() const;

private:
    struct Listed {
        Window window;
        bool is_settled = false;
        bool is_chosen = true;
        bool is_needed = false;
        std::uint64_t found = 0;
        std::uint64_t left_out = 0;
    };

    struct Totals {
        std::uint64_t stored = 0;
        std::uint64_t found = 0;
    };

    /// Over the windows that `counts` accepts, and that say how many samples they stored.
    [[nodiscard]] Totals totals(const std::function<bool(const Listed&)>& counts) const;
    /// How many windows start no later than `time`.
    [[nodiscard]] std::size_t begun_by(Nanoseconds time) const;
    [[nodiscard]] Listed* holder_of(Nanoseconds time);

    std::vector<Listed> listed_;
    std::vector<Window> notes_;
    Nanoseconds start_wall_time_ = 0;
    std::vector<WallSpan> spans_;  ///< Empty if all is chosen.

    std::uint64_t unlisted_samples_ = 0;
    std::uint64_t chosen_unlisted_samples_ = 0;
    std::map<Nanoseconds, Nanoseconds> chosen_unlisted_;  ///< Ends by starts.
};

}  // namespace op
