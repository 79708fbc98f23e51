#include "pp/query/places.h"

#include "libop/base/parallel.h"
#include "libop/base/progress.h"
#include "libop/elf/debuginfod.h"
#include "pp/profile/heap.h"

#include <algorithm>

namespace op {
namespace {

void warn_of_servers(Session& session) {
    for (const std::string& problem : debuginfod_problems()) {
        session.warn({"debuginfod", problem});
    }
}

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
    if (named.damage) {
        profile.session.warn(*named.damage);
    }
    for (const Warning& warning : named.debug_warnings) {
        profile.session.warn(warning);
    }
    return renumber;
}

using EntrySums = OrderedMap<EntryKey, Count>;

EntrySums sum_by_place(const ImageTally& counts, ImagePlaces& places) {
    EntrySums sums;
    counts.for_each([&](const TallyKey& key, const Count& count) {
        if (const PlaceId place = places.at(key.offset); place != PlaceId::none) {
            sums[{key.owner, place, key.event}] += count;
        }
    });
    for (const auto& [key, count] : sums) {
        places.note_checksum_at(key.place);
    }
    return sums;
}

/// The images that have any items, and the total number of items.
template <class Items>
std::pair<std::vector<ImageId>, std::size_t> survey(const std::vector<Items>& by_image) {
    std::vector<ImageId> images;
    std::size_t items = 0;
    for (std::uint32_t image = 0; image < by_image.size(); ++image) {
        if (by_image[image].size() != 0) {
            images.push_back(ImageId{image});
            items += by_image[image].size();
        }
    }
    return {images, items};
}

/// The images with the most offsets are the costliest to name again.
template <class Items>
void keep_largest(std::vector<ImageId> images, const std::vector<Items>& by_image, const Session& session,
                  ImageCache& cache) {
    std::ranges::stable_sort(images, std::greater(),
                             [&](ImageId image) { return by_image[number_of(image)].size(); });
    cache.reserve(session, images);
}

}  // namespace

std::vector<Entry> place_samples(Tally& tally, const Query& query, ImageCache& cache, Profile& profile) {
    constexpr std::size_t offsets_between_trims = 4'000'000;
    SymbolFilter filter(query.included_symbols, query.excluded_symbols);
    std::vector<Warning> unreported;  // About images that the filter drops entirely.
    std::vector<ImageId> images;
    std::size_t all_offsets = 0;
    std::tie(images, all_offsets) = survey(tally.images);
    if (query.depth != Depth::images) {
        keep_largest(images, tally.images, profile.session, cache);
    }
    std::vector<Entry> entries;
    reserve_large(entries, all_offsets);
    std::size_t freed_offsets = 0;
    Progress progress = Progress::nested("naming images", all_offsets);
    run_in_order(images.size(), [&](std::size_t index) -> LastStep {
        const ImageId image = images[index];
        const ImageTally counts = std::exchange(tally.images[number_of(image)], {});
        ImagePlaces places(
            profile.session.images[image], query, cache, [&](std::vector<FileOffset>& offsets) {
                counts.for_each([&](const TallyKey& key, const Count&) { offsets.push_back(key.offset); });
            });
        EntrySums sums = sum_by_place(counts, places);
        return [&, named = places.finish(counts), sums = std::move(sums), offsets = counts.size()]() mutable {
            const Renumbering renumber = move_to_profile(named, filter, profile);
            for (const auto& [key, count] : sums) {
                entries.push_back({{key.owner, renumber(key.place), key.column}, count});
            }
            if (named.warning && sums.size() > 0) {
                profile.session.warn(*named.warning);
            } else if (named.warning) {
                unreported.push_back(*named.warning);
            }
            progress.advance(offsets);
            if (freed_offsets += offsets; freed_offsets >= offsets_between_trims) {
                freed_offsets = 0;
                return_freed_memory();
            }
        };
    });
    if (entries.empty()) {  // The functions that were asked for may be among those without names.
        std::ranges::for_each(unreported, [&](const Warning& warning) { profile.session.warn(warning); });
    }
    filter.warn_of_unmatched(profile.session);
    warn_of_servers(profile.session);
    return entries;
}

void name_sites(Sites& sites, const Tally& tally, const Query& query, ImageCache& cache, Profile& profile) {
    SymbolFilter filter(query.included_symbols, query.excluded_symbols);
    std::vector<ImageId> images;
    std::size_t all_sites = 0;
    std::tie(images, all_sites) = survey(sites.by_image);
    keep_largest(images, sites.by_image, profile.session, cache);
    Progress progress = Progress::nested("naming images", all_sites);
    run_in_order(images.size(), [&](std::size_t index) -> LastStep {
        const ImageId image = images[index];
        OrderedMap<Site, NamedSite>& own = sites.by_image[number_of(image)];
        ImagePlaces places(profile.session.images[image], query, cache,
                           [&](std::vector<FileOffset>& offsets) {
                               for (const auto& [site, name] : own) {
                                   if (site.kind == Site::Kind::code) {
                                       offsets.push_back(site.offset);
                                   }
                               }
                           });
        for (auto& [site, name] : own) {
            name = places.name(site);
        }
        return [&, named = places.finish(tally.images[number_of(image)])]() mutable {
            const Renumbering renumber = move_to_profile(named, filter, profile);
            for (auto& [site, name] : own) {
                name = {renumber(name.place), renumber(name.innermost)};
            }
            for (const FrameId host : named.hosts) {
                sites.hosts.add(renumber(host));
            }
            if (named.warning) {
                profile.session.warn(*named.warning);
            }
            progress.advance(own.size());
        };
    });
    filter.warn_of_unmatched(profile.session);
    warn_of_servers(profile.session);
}

}  // namespace op
