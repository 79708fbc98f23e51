// A profile's entries as sorted rows, of which a long session has millions.
//
// Only their order is held. A Row is made when it is visited.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/key_sort.h"
#include "pp/rows/rows.h"

namespace op {

class SortedRows {
public:
    /// What each of an owner's rows stands for.
    enum class Unit : std::uint8_t {
        place,     ///< It has no parts.
        function,  ///< At the depth of addresses, its parts are its places, in order of address.
        whole,     ///< Its parts are its images, in the order of the rows.
    };

    /// The rows that reach `threshold`, in the order of RowComparison.
    SortedRows(const Profile& profile, const ReportOptions& options, Unit unit, double threshold);

    struct Range {
        std::size_t first = 0;
        std::size_t end = 0;
    };

    [[nodiscard]] Range all() const { return {0, order_.size()}; }

    /// A row is valid only during its visit.
    void for_each(Range range, const std::function<void(const Row&)>& visit) const;
    [[nodiscard]] bool any_of(const std::function<bool(const Row&)>& test) const;

    /// Equivalent to `write(all(), output)`, but runs in pieces on several threads.
    void write_in_pieces(Output& output, const std::function<void(Range, Output&)>& write) const;

private:
    void gather_entries();
    [[nodiscard]] std::vector<KeySetter> sort_keys() const;
    void add_cost_keys(std::vector<KeySetter>& keys) const;

    /// A row's id indexes `starts_`. If that is empty, each row is one entry, and its id indexes the entries.
    [[nodiscard]] const Entry& first_entry(std::uint32_t id) const;
    template <class Visit>
    void for_each_entry(std::uint32_t id, Visit visit) const;
    [[nodiscard]] Count count_of(std::uint32_t id, std::size_t column) const;
    void make_row(std::uint32_t id, Row& row) const;
    void prefetch_rows(std::span<const Keyed> rows) const;

    const Profile* profile_;
    const RowOrder* row_order_;
    Unit unit_;
    std::vector<std::uint32_t> members_;  ///< Positions of entries, row by row.
    std::vector<std::uint32_t> starts_;   ///< Where each row starts in `members_`, and where the last ends.
    std::vector<Keyed> order_;
};

}  // namespace op
