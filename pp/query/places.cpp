#include "pp/query/places.h"

#include "libop/base/parallel.h"
#include "libop/base/progress.h"
#include "libop/elf/debuginfod.h"
#include "pp/profile/heap.h"

#include <malloc.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace op {
namespace {

/// Turns an image's own ids into the profile's.
struct Renumbering {
    std::size_t functions = 0;
    std::size_t places = 0;
    std::size_t frames = 0;

    FunctionId operator()(FunctionId id) const { return shifted(id, functions); }
    PlaceId operator()(PlaceId id) const { return shifted(id, places); }
    FrameId operator()(FrameId id) const { return shifted(id, frames); }

    template <class Id>
    static Id shifted(Id id, std::size_t by) {
        return id == Id::none ? id : static_cast<Id>(number_of(id) + by);
    }
};

Renumbering move_to_profile(NamedImage& named, SymbolFilter& filter, Profile& profile) {
    const Renumbering renumber{profile.functions.id_limit() - 1, profile.places.id_limit() - 1,
                               profile.frames.id_limit() - 1};
    IdTable<TextId, TextId> texts;
    for (std::uint32_t id = 1; id < named.texts.id_limit(); ++id) {
        texts.add(profile.texts.add(named.texts[TextId{id}]));
    }
    for (std::uint32_t id = 1; id < named.functions.id_limit(); ++id) {
        Function& function = named.functions[FunctionId{id}];
        function.entry.file = texts[function.entry.file];
        profile.functions.add(std::move(function));
    }
    for (const auto& [image, function, address, line] : named.places) {
        profile.places.add({image, renumber(function), address, {texts[line.file], line.number}});
    }
    for (const auto& [function, address, line] : named.frames) {
        profile.frames.add({renumber(function), address, {texts[line.file], line.number}});
    }
    for (auto& [file, checksum] : named.source_checksums) {
        profile.source_checksums[{named.image, texts[file]}] = std::move(checksum);
    }
    if (named.origin) {
        profile.origins[named.image] = *named.origin;
    }
    filter.merge(std::move(named.filter));
    for (const Warning& warning : named.warnings) {
        profile.session.warn(warning);
    }
    return renumber;
}

void list_offsets(const ImageTally& counts, std::vector<FileOffset>& offsets) {
    counts.for_each([&](const TallyKey& key, const Count&) { offsets.push_back(key.offset); });
}

void list_offsets(const OrderedMap<Site, NamedSite>& sites, std::vector<FileOffset>& offsets) {
    for (const auto& [site, name] : sites) {
        if (site.kind == Site::Kind::code) {
            offsets.push_back(site.offset);
        }
    }
}

/// Names each image that has items, and adds it to the profile. `name(items, places)` runs on any thread. It
/// returns a function that gets the image and its new ids, in order, and says whether any of it is shown.
template <class Items, class Name>
void name_images(std::vector<Items>& by_image, const Tally& tally, const Query& query, ImageCache& cache,
                 Profile& profile, Name name) {
    const auto size_of = [&](ImageId image) { return by_image[number_of(image)].size(); };
    std::vector<ImageId> images;
    std::size_t all_items = 0;
    for (std::uint32_t image = 0; image < by_image.size(); ++image) {
        if (by_image[image].size() != 0) {
            images.push_back(ImageId{image});
            all_items += by_image[image].size();
        }
    }
    if (query.depth != Depth::images) {
        std::vector<ImageId> costliest_first = images;
        std::ranges::stable_sort(costliest_first, std::greater(), size_of);
        cache.reserve(profile.session, costliest_first);
    }

    SymbolFilter filter(query.included_symbols, query.excluded_symbols);
    std::vector<Warning> unreported;  // About images that the filter drops entirely.
    bool shows_any = false;
    Progress progress = Progress::nested("naming images", all_items);
    run_in_order(images.size(), [&](std::size_t index) -> LastStep {
        const ImageId image = images[index];
        Items& items = by_image[number_of(image)];
        ImagePlaces places(profile.session.images[image], query, cache,
                           [&](std::vector<FileOffset>& offsets) { list_offsets(items, offsets); });
        auto use = name(items, places);
        return [&, use = std::move(use), named = places.finish(tally.images[number_of(image)])]() mutable {
            progress.advance(items.size());
            const bool is_shown = use(named, move_to_profile(named, filter, profile));
            shows_any |= is_shown;
            if (named.warning && is_shown) {
                profile.session.warn(*named.warning);
            } else if (named.warning) {
                unreported.push_back(*named.warning);
            }
        };
    });
    if (!shows_any) {  // The functions that were asked for may be among those without names.
        std::ranges::for_each(unreported, [&](const Warning& warning) { profile.session.warn(warning); });
    }
    filter.warn_of_unmatched(profile.session);
    for (const std::string& problem : debuginfod_problems()) {
        profile.session.warn({"debuginfod", problem});
    }
}

}  // namespace

std::vector<Entry> place_samples(Tally& tally, const Query& query, ImageCache& cache, Profile& profile) {
    constexpr std::size_t offsets_between_trims = 4'000'000;
    std::vector<Entry> entries;
    reserve_large(entries, std::transform_reduce(tally.images.begin(), tally.images.end(), std::size_t{0},
                                                 std::plus(), std::mem_fn(&ImageTally::size)));
    std::size_t freed_offsets = 0;
    name_images(tally.images, tally, query, cache, profile, [&](ImageTally& counts, ImagePlaces& places) {
        OrderedMap<EntryKey, Count> sums;
        counts.for_each([&](const TallyKey& key, const Count& count) {
            if (const PlaceId place = places.at(key.offset); place != PlaceId::none) {
                sums[{key.owner, place, key.event}] += count;
            }
        });
        for (const auto& [key, count] : sums) {
            places.note_checksum_at(key.place);
        }
        return [&, sums = std::move(sums)](const NamedImage&, const Renumbering& renumber) {
            for (const auto& [key, count] : sums) {
                entries.push_back({{key.owner, renumber(key.place), key.column}, count});
            }
            if (freed_offsets += std::exchange(counts, {}).size(); freed_offsets >= offsets_between_trims) {
                freed_offsets = 0;
                malloc_trim(0);  // `entries` is too large for the heap, and so cannot reuse its free pages.
            }
            return sums.size() > 0;
        };
    });
    return entries;
}

void name_sites(Sites& sites, const Tally& tally, const Query& query, ImageCache& cache, Profile& profile) {
    name_images(sites.by_image, tally, query, cache, profile, [&](auto& own, ImagePlaces& places) {
        for (auto& [site, name] : own) {
            name = places.name(site);
        }
        return [&](const NamedImage& named, const Renumbering& renumber) {
            for (auto& [site, name] : own) {
                name = {renumber(name.place), renumber(name.innermost)};
            }
            for (const FrameId host : named.hosts) {
                sites.hosts.add(renumber(host));
            }
            return true;
        };
    });
}

}  // namespace op
