#include "pp/report/ranked_functions.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace op {
namespace {

/// By id: numbers that compare as the ids' keys do.
template <class KeyOf>
std::vector<std::uint32_t> ranks_by(std::size_t id_limit, KeyOf key_of) {
    std::vector<std::uint32_t> ids(id_limit);
    std::iota(ids.begin(), ids.end(), 0);
    // Ids are nearly in order of image already, which a merge makes use of.
    std::ranges::stable_sort(ids, {}, key_of);
    std::vector<std::uint32_t> ranks(id_limit);
    for (std::size_t i = 1; i < ids.size(); ++i) {
        ranks[ids[i]] = ranks[ids[i - 1]] + (key_of(ids[i - 1]) < key_of(ids[i]) ? 1 : 0);
    }
    return ranks;
}

/// As RowComparison has it.
bool precedes(const RankedFunction& one, const RankedFunction& other) {
    if (one.weight != other.weight) {
        return one.weight > other.weight;
    }
    return std::tie(other.samples, one.image_rank, one.application_rank, one.place_rank, one.owner_rank,
                    one.place) < std::tie(one.samples, other.image_rank, other.application_rank,
                                          other.place_rank, other.owner_rank, other.place);
}

}  // namespace

bool can_rank_functions(const Profile& profile, const ReportOptions& options) {
    return profile.columns.size() == 1 && options.query.depth == Depth::functions &&
           std::ranges::all_of(options.order.keys, [](SortKey key) { return key == SortKey::sample; });
}

std::vector<RankedFunction> rank_functions(const Profile& profile, const ReportOptions& options) {
    const auto images = ranks_by(profile.session.images.id_limit(), [&](std::uint32_t id) {
        return std::string_view(profile.session.images[ImageId{id}].path);
    });
    const auto texts = ranks_by(profile.texts.id_limit(), [&](std::uint32_t id) {
        return std::string_view(profile.texts[TextId{id}]);
    });
    const auto owners =
        ranks_by(profile.owners.id_limit(), [&](std::uint32_t id) { return profile.owners[OwnerId{id}]; });
    const auto places = ranks_by(profile.places.id_limit(), [&](std::uint32_t id) {
        const Place& place = profile.places[PlaceId{id}];
        const Function& function = profile.functions[place.function];
        return std::tie(images[number_of(place.image)], function.name, texts[number_of(function.entry.file)],
                        function.entry.number, function.address, place.address);
    });

    std::vector<RankedFunction> rows;
    rows.reserve(profile.entries.size());
    for (const Entry& entry : profile.entries) {
        if (percent(entry.count, profile.columns.front().total) >= options.threshold) {
            rows.push_back({entry.count.weight, entry.count.samples,
                            images[number_of(profile.places[entry.place].image)],
                            texts[number_of(profile.owners[entry.owner].application)],
                            places[number_of(entry.place)], owners[number_of(entry.owner)], entry.place,
                            entry.owner});
        }
    }
    std::ranges::sort(
        rows, [](const RankedFunction& one, const RankedFunction& other) { return precedes(one, other); });
    if (options.order.reversed) {
        std::ranges::reverse(rows);
    }
    return rows;
}

Row row_at(std::span<const RankedFunction> rows, std::size_t index, const Profile& profile) {
    if (index + 12 < rows.size()) {  // Each step needs what the one before has fetched.
        const auto function_of = [&](const RankedFunction& row) {
            return &profile.functions[profile.places[row.place].function];
        };
        __builtin_prefetch(&profile.places[rows[index + 12].place]);
        __builtin_prefetch(&profile.owners[rows[index + 12].owner]);
        __builtin_prefetch(function_of(rows[index + 8]));
        __builtin_prefetch(&function_of(rows[index + 8])->inlined);
        __builtin_prefetch(&profile.session.tasks[profile.owners[rows[index + 8].owner].process]);
        __builtin_prefetch(function_of(rows[index + 4])->name.data());
    }
    const RankedFunction& row = rows[index];
    return {row.owner, row.place, {{row.samples, row.weight}}};
}

}  // namespace op
