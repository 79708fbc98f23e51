#include "pp/rows/sorted_rows.h"

#include "libop/base/parallel.h"
#include "pp/profile/heap.h"

#include <algorithm>
#include <array>
#include <memory>

namespace op {
namespace {

/// For each id, a number that sorts as the id's value does.
using Ranks = std::vector<std::uint32_t>;

template <class Value>
void rank(std::vector<std::pair<Value, std::uint32_t>>& values_and_ids, Ranks& ranks) {
    std::ranges::sort(values_and_ids, {}, &std::pair<Value, std::uint32_t>::first);
    for (std::size_t i = 1; i < values_and_ids.size(); ++i) {
        const auto& [last_value, last_id] = values_and_ids[i - 1];
        const auto& [value, id] = values_and_ids[i];
        ranks[id] = ranks[last_id] + (value != last_value ? 1 : 0);
    }
}

template <class ValueOf>
std::shared_ptr<const Ranks> ranks_by(std::size_t id_limit, ValueOf value_of) {
    std::vector<std::pair<decltype(value_of(0)), std::uint32_t>> values;
    values.reserve(id_limit);
    for (std::uint32_t id = 0; id < id_limit; ++id) {
        values.emplace_back(value_of(id), id);
    }
    Ranks ranks(id_limit);
    rank(values, ranks);
    return std::make_shared<const Ranks>(std::move(ranks));
}

/// Ranks the functions by name. With `images`, it ranks them only within each image, which is faster.
std::shared_ptr<const Ranks> rank_names(const Profile& profile, const Ranks* images) {
    constexpr std::size_t groups_in_a_job = 16;
    std::vector<std::vector<FunctionId>> groups(images != nullptr ? images->size() : 1);
    std::vector<bool> listed(profile.functions.id_limit());
    listed[number_of(FunctionId::none)] = true;
    for (const Place& place : profile.places) {
        if (!listed[number_of(place.function)]) {
            listed[number_of(place.function)] = true;
            groups[images != nullptr ? (*images)[number_of(place.image)] : 0].push_back(place.function);
        }
    }
    Ranks ranks(listed.size());
    run_in_order((groups.size() + groups_in_a_job - 1) / groups_in_a_job, [&](std::size_t job) {
        std::vector<std::pair<std::string_view, std::uint32_t>> names;
        for (std::size_t i = job * groups_in_a_job; i < std::min(groups.size(), (job + 1) * groups_in_a_job);
             ++i) {
            for (const FunctionId id : groups[i]) {
                names.emplace_back(profile.functions[id].name, number_of(id));
            }
            rank(names, ranks);
            names.clear();
        }
        return LastStep{};
    });
    return std::make_shared<const Ranks>(std::move(ranks));
}

std::uint64_t joined(std::uint32_t high, std::uint32_t low) {
    return std::uint64_t{high} << 32U | low;
}

}  // namespace

SortedRows::SortedRows(const Profile& profile, const ReportOptions& options, Unit unit, double threshold)
    : profile_(&profile),
      row_order_(&options.order),
      unit_(unit == Unit::function && options.query.depth != Depth::addresses ? Unit::place : unit) {
    if (unit_ != Unit::place || profile.columns.size() > 1) {
        gather_entries();
    }
    order_ = first_ids(starts_.empty() ? profile.entries.size() : starts_.size() - 1);
    if (threshold > 0) {
        const Counts totals = profile.column_wholes();
        Counts counts;
        std::erase_if(order_, [&](const Keyed& row) {
            counts.assign(totals.size(), {});
            for_each_entry(row.id, [&](const Entry& entry) { counts[entry.column] += entry.count; });
            return !reaches(counts, totals, threshold);
        });
    }
    sort_by_keys(order_, sort_keys());
    if (options.order.reversed) {
        std::ranges::reverse(order_);
    }
}

void SortedRows::gather_entries() {
    const auto row_of = [&](std::uint32_t position) {
        const Entry& entry = profile_->entries[position];
        const std::uint32_t subject = unit_ == Unit::function
                                          ? number_of(profile_->places[entry.place].function)
                                          : number_of(entry.place);
        return joined(unit_ == Unit::whole ? 0 : subject, number_of(entry.owner));
    };
    std::vector<Keyed> entries = first_ids(profile_->entries.size());
    sort_by_keys(entries, std::array{keyed_by(row_of)});
    reserve_large(members_, entries.size());
    reserve_large(starts_, entries.size() + 1);
    std::uint64_t last_row = UINT64_MAX;
    for (const Keyed& entry : entries) {
        if (const std::uint64_t row = row_of(entry.id); std::exchange(last_row, row) != row) {
            starts_.push_back(static_cast<std::uint32_t>(members_.size()));
        }
        members_.push_back(std::uint32_t{entry.id});
    }
    starts_.push_back(static_cast<std::uint32_t>(members_.size()));
}

const Entry& SortedRows::first_entry(std::uint32_t id) const {
    return profile_->entries[starts_.empty() ? id : members_[starts_[id]]];
}

template <class Visit>
void SortedRows::for_each_entry(std::uint32_t id, Visit visit) const {
    if (starts_.empty()) {
        visit(profile_->entries[id]);
        return;
    }
    for (std::uint32_t i = starts_[id]; i < starts_[id + 1]; ++i) {
        visit(profile_->entries[members_[i]]);
    }
}

Count SortedRows::count_of(std::uint32_t id, std::size_t column) const {
    Count sum;
    for_each_entry(id, [&](const Entry& entry) { sum += entry.column == column ? entry.count : Count{}; });
    return sum;
}

/// Inverted, for the largest first.
void SortedRows::add_cost_keys(std::vector<KeySetter>& keys) const {
    for (std::size_t column = 0; column < profile_->columns.size(); ++column) {
        keys.push_back(keyed_by([this, column](std::uint32_t id) { return ~count_of(id, column).weight; }));
        keys.push_back(keyed_by([this, column](std::uint32_t id) { return ~count_of(id, column).samples; }));
    }
}

std::vector<KeySetter> SortedRows::sort_keys() const {
    const Profile* profile = profile_;
    const auto images = ranks_by(profile->session.images.id_limit(), [&](std::uint32_t id) {
        return std::string_view(profile->session.images[ImageId{id}].path);
    });
    const auto texts = ranks_by(profile->texts.id_limit(), [&](std::uint32_t id) {
        return std::string_view(profile->texts[TextId{id}]);
    });
    const auto owners =
        ranks_by(profile->owners.id_limit(), [&](std::uint32_t id) { return profile->owners[OwnerId{id}]; });

    std::vector<KeySetter> keys;
    const auto by_entry = [&](const auto& key_of) {
        keys.push_back(keyed_by([this, key_of](std::uint32_t id) { return key_of(first_entry(id)); }));
    };
    const auto by_place = [&](const auto& key_of) {
        by_entry([=](const Entry& entry) { return key_of(profile->places[entry.place]); });
    };
    const Ranks* sorted_images = nullptr;
    for (const SortKey key : complete_keys(*row_order_, unit_ != Unit::whole)) {
        switch (key) {
            case SortKey::sample:
                add_cost_keys(keys);
                break;
            case SortKey::image:
                by_place([=](const Place& place) { return (*images)[number_of(place.image)]; });
                sorted_images = images.get();
                break;
            case SortKey::application:
                by_entry([=](const Entry& entry) {
                    return (*texts)[number_of(profile->owners[entry.owner].application)];
                });
                break;
            case SortKey::symbol:
                by_place([names = rank_names(*profile, sorted_images)](const Place& place) {
                    return (*names)[number_of(place.function)];
                });
                break;
            case SortKey::line:
                by_place([=](const Place& place) {
                    const Line& line = profile->functions[place.function].entry;
                    return joined((*texts)[number_of(line.file)], line.number);
                });
                break;
            case SortKey::address:
                by_place([=](const Place& place) { return profile->functions[place.function].address; });
                by_place([](const Place& place) { return place.address; });
                break;
        }
    }
    by_entry([=](const Entry& entry) {
        return joined((*owners)[number_of(entry.owner)], number_of(entry.place));
    });
    return keys;
}

void SortedRows::make_row(std::uint32_t id, Row& row) const {
    row.owner = first_entry(id).owner;
    row.place = first_entry(id).place;
    row.counts.assign(profile_->columns.size(), {});
    for_each_entry(id, [&](const Entry& entry) { row.counts[entry.column] += entry.count; });
    if (unit_ == Unit::place) {
        return;
    }
    std::vector<const Entry*> entries;
    for_each_entry(id, [&](const Entry& entry) { entries.push_back(&entry); });
    std::ranges::sort(entries, {}, [&](const Entry* entry) {
        return std::pair(profile_->places[entry->place].address, entry->place);
    });
    row.parts.clear();
    for (const Entry* entry : entries) {
        if (row.parts.empty() || row.parts.back().place != entry->place) {
            row.parts.push_back({entry->owner, entry->place, Counts(row.counts.size())});
        }
        row.parts.back().counts[entry->column] += entry->count;
    }
    if (unit_ == Unit::whole) {
        const RowComparison comparison(*profile_, *row_order_);
        std::ranges::sort(row.parts, std::cref(comparison));
    }
}

/// Rows are scattered in memory. Each step needs what the previous one loaded, and its own cache misses
/// overlap.
void SortedRows::prefetch_rows(std::span<const Keyed> rows) const {
    const auto step = [&](auto fetch_for) {
        for (const Keyed& row : rows) {
            fetch_for(std::uint32_t{row.id});
        }
    };
    const auto function_of = [&](std::uint32_t id) -> const Function& {
        return profile_->functions[profile_->places[first_entry(id).place].function];
    };
    if (!starts_.empty()) {
        step([&](std::uint32_t id) { prefetch(&starts_[id]); });
        step([&](std::uint32_t id) { prefetch(&members_[starts_[id]]); });
    }
    step([&](std::uint32_t id) {
        for_each_entry(id, [](const Entry& entry) {
            prefetch(&entry);
            prefetch(&entry.count.squares);
        });
    });
    step([&](std::uint32_t id) {
        for_each_entry(id, [&](const Entry& entry) { prefetch(&profile_->places[entry.place]); });
        prefetch(&profile_->owners[first_entry(id).owner]);
    });
    step([&](std::uint32_t id) {
        prefetch(&function_of(id));
        prefetch(&function_of(id).inlined);
    });
    step([&](std::uint32_t id) {
        const std::string& name = function_of(id).name;
        prefetch(name.data());
        prefetch(name.data() + name.size());
    });
}

void SortedRows::for_each(Range range, const std::function<void(const Row&)>& visit) const {
    constexpr std::size_t batch_size = 64;
    Row row;
    for (std::size_t first = range.first; first < range.end; first += batch_size) {
        const auto batch = std::span(order_).subspan(first, std::min(batch_size, range.end - first));
        prefetch_rows(batch);
        for (const Keyed& next : batch) {
            make_row(next.id, row);
            visit(row);
        }
    }
}

bool SortedRows::any_of(const std::function<bool(const Row&)>& test) const {
    constexpr std::size_t step = 256;
    bool found = false;
    for (std::size_t first = 0; first < order_.size() && !found; first += step) {
        for_each({first, std::min(first + step, order_.size())}, [&](const Row& row) { found |= test(row); });
    }
    return found;
}

void SortedRows::write_in_pieces(Output& output, const std::function<void(Range, Output&)>& write) const {
    constexpr std::size_t cells_in_a_piece = 2048;
    const std::size_t step =
        cells_in_a_piece / std::clamp<std::size_t>(profile_->columns.size(), 1, cells_in_a_piece);
    run_in_order((order_.size() + step - 1) / step, [&](std::size_t index) -> LastStep {
        const auto piece = std::make_shared<Output>(Output::in_memory());
        write({index * step, std::min((index + 1) * step, order_.size())}, *piece);
        return [&output, piece] { output.write(piece->unflushed()); };
    });
}

}  // namespace op
