#include "pp/compare/comparison.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "pp/compare/matching.h"
#include "pp/query/classes.h"
#include "pp/rows/intern.h"

#include <fmt/format.h>
#include <tsl/robin_map.h>

#include <algorithm>

namespace op {
namespace {

/// In the order of the columns. Counts may differ, as shares come from weights.
std::vector<std::string> class_names(const Profile& profile) {
    std::vector<std::string> names;
    for (const Column& column : profile.columns) {
        const EventInfo& event = profile.session.events[column.event];
        names.push_back(fmt::format("event:{}{}{}", to_lower(event.name),
                                    event.unit_mask != 0 ? fmt::format(" unit-mask:{}", event.unit_mask) : "",
                                    profile.axis == Axis::cpu ? fmt::format(" cpu:{}", column.number) : ""));
    }
    return names;
}

bool have_same_classes(const Profile& before, const Profile& after) {
    return std::ranges::is_permutation(class_names(before), class_names(after));
}

/// Puts the old profile's columns in the order of the new one's.
void align_columns(Comparison& comparison) {
    Profile& before = comparison.before;
    Profile& after = comparison.after;
    if (!have_same_classes(before, after) && (before.axis == Axis::cpu || after.axis == Axis::cpu)) {
        comparison.notices.emplace_back(
            "the two profiles have samples on different CPUs, so CPUs are merged");
        merge_columns(before);
        merge_columns(after);
    }
    const std::vector<std::string> old_names = class_names(before);
    const std::vector<std::string> new_names = class_names(after);
    if (!have_same_classes(before, after)) {
        throw Error(
            "the two profiles are of different events",
            fmt::format("The old one has {}, and the new one {}.\n"
                        "Choose one that both have with event:NAME, or record again with the same events.",
                        join(old_names, ", "), join(new_names, ", ")));
    }
    std::vector<std::uint32_t> positions;
    std::vector<Column> columns(before.columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
        positions.push_back(
            static_cast<std::uint32_t>(std::ranges::find(new_names, old_names[i]) - new_names.begin()));
        columns[positions.back()] = before.columns[i];
    }
    before.columns = std::move(columns);
    for (Entry& entry : before.entries) {
        entry.column = positions[entry.column];
    }
}

/// Gives the places of both profiles that hold one function the same place in the new one.
class PlaceMatcher {
public:
    PlaceMatcher(Comparison& comparison, InlinedCode inlined)
        : images_(comparison.before, comparison.after),
          shared_names_(comparison.before, comparison.after, images_),
          lost_names_(&comparison.lost_names),
          before_(&comparison.before),
          after_(&comparison.after),
          inlined_(inlined) {}

    OwnerId owner(const Profile& profile, OwnerId id) {
        const Owner& own = profile.owners[id];
        OwnerId& shared = owners_[{images_.key(profile.texts[own.application]), profile.texts[own.host]}];
        if (shared == OwnerId::none) {
            shared = &profile == after_ ? id
                                        : after_->owners.add({.application = import_text(own.application),
                                                              .host = import_text(own.host)});
        }
        return shared;
    }

    PlaceId place(const Profile& profile, PlaceId id) {
        const Image& image = profile.session.images[profile.places[id].image];
        const Function& function = profile.functions[profile.places[id].function];
        if (&image != std::exchange(last_image_, &image)) {
            last_places_ = &places_[images_.key(image.path)];
            last_lost_names_ = lost_names_->contains(image.path);
        }
        const bool is_whole_image = last_lost_names_ && !function.is_mark;
        // A name that was made from an address means nothing in another build.
        const bool is_pooled = is_whole_image || (is_nameless(function) && !images_.is_identical(image.path));
        const std::string name = is_pooled ? "" : stable_function_name(function.name, image.kind);
        if (is_pooled && !is_whole_image && !function.name.empty()) {
            pooled_.emplace(images_.key(image.path), image.path);
        }
        const bool is_apart = function.inlined && inlined_ == InlinedCode::apart && !is_pooled;
        const std::set<std::string>* group =
            is_apart ? nullptr : shared_names_.group_of(images_.key(image.path), name);
        PlaceId& shared = (is_apart ? last_places_->inlined
                                    : last_places_->called)[group != nullptr ? *group->begin() : name];
        if (shared == PlaceId::none) {
            Place place = after_->places[&profile == after_ ? id : import_place(id)];
            if (after_->functions[place.function].name != name) {
                Function renamed = after_->functions[place.function];
                renamed.name = name;
                if (is_pooled) {
                    renamed.aliases.clear();
                } else if (!renamed.aliases.empty()) {
                    renamed.shared_name = shared_name_of(renamed);
                }
                place.function = after_->functions.add(renamed);
            }
            shared = after_->places.add(place);
            if (is_whole_image) {
                whole_images_.emplace(shared, lost_names_->at(image.path));
            }
        } else if (group != nullptr && &profile == after_) {
            add_alias(shared, name);
        }
        return shared;
    }

    /// The images whose functions without names were summed, by their keys.
    [[nodiscard]] const std::map<std::string, std::string>& pooled() const { return pooled_; }
    [[nodiscard]] const std::map<PlaceId, LostNames>& whole_images() const { return whole_images_; }

private:
    struct PlacesByName {
        tsl::robin_map<std::string, PlaceId> called;
        tsl::robin_map<std::string, PlaceId> inlined;
    };

    // These copy from the old profile's tables to the new one's.
    TextId import_text(TextId id) { return after_->texts.add(before_->texts[id]); }

    ImageId import_image(ImageId id) {
        ImageId& copy = imported_images_[id];
        if (copy == ImageId::none && id != ImageId::none) {
            copy = after_->session.images.add(before_->session.images[id]);
            after_->session.images[copy].id = copy;
            after_->image_paths.add(import_text(before_->image_paths[id]));
        }
        return copy;
    }

    PlaceId import_place(PlaceId id) {
        const Place& place = before_->places[id];
        Function function = before_->functions[place.function];
        function.entry.file = import_text(function.entry.file);
        return after_->places.add(
            {import_image(place.image), after_->functions.add(function), function.address, function.entry});
    }

    /// Functions that shared their code in the old profile are one row, which must name them all.
    void add_alias(PlaceId place, const std::string& name) {
        Function function = after_->functions[after_->places[place].function];
        if (name != function.name && std::ranges::count(function.aliases, name) == 0) {
            function.aliases.push_back(name);
            function.shared_name = shared_name_of(function);
            after_->places[place].function = after_->functions.add(std::move(function));
        }
    }

    ImageMatcher images_;
    SharedNames shared_names_;
    const ImagesWithLostNames* lost_names_;
    const Profile* before_;
    Profile* after_;
    InlinedCode inlined_;
    HashMap<ImageId, ImageId> imported_images_;
    std::map<std::pair<std::string, std::string>, OwnerId> owners_;  ///< By application and host.
    std::map<std::string, PlacesByName> places_;                     ///< By an image's key.
    const Image* last_image_ = nullptr;
    PlacesByName* last_places_ = nullptr;
    bool last_lost_names_ = false;
    std::map<std::string, std::string> pooled_;
    std::map<PlaceId, LostNames> whole_images_;
};

Counterparts find_counterparts(const Profile& profile, PlaceMatcher& matcher) {
    Counterparts found{std::vector<OwnerId>(profile.owners.id_limit()),
                       std::vector<PlaceId>(profile.places.id_limit())};
    for (std::uint32_t id = 1; id < found.owners.size(); ++id) {
        found.owners[id] = matcher.owner(profile, OwnerId{id});
    }
    for (std::uint32_t id = 1; id < found.places.size(); ++id) {
        found.places[id] = matcher.place(profile, PlaceId{id});
    }
    return found;
}

}  // namespace

void match_places(Comparison& comparison, InlinedCode inlined) {
    PlaceMatcher matcher(comparison, inlined);
    comparison.of_new = find_counterparts(comparison.after, matcher);
    comparison.of_old = find_counterparts(comparison.before, matcher);
    for (const auto& [key, path] : matcher.pooled()) {
        comparison.warnings.push_back(
            {"nameless-code", fmt::format("{} was rebuilt, so its functions without names cannot "
                                          "be matched, and are summed in one row",
                                          path)});
    }
    for (const auto& [place, lost] : matcher.whole_images()) {
        comparison.whole_images.insert(place);
        comparison.warnings.push_back(
            {"names-on-one-side", fmt::format("function names for {} are missing in the {} profile only, so "
                                              "its functions cannot be compared, and are summed in one row",
                                              lost.path, lost.side)});
    }
}

void compare_profiles(Comparison& comparison) {
    align_columns(comparison);
    match_places(comparison, InlinedCode::apart);
    std::vector<MatchedFunction>& functions = comparison.functions;
    functions.reserve(comparison.after.entries.size() + comparison.before.entries.size());
    const Counts none(comparison.after.columns.size());
    HashMap<EntryKey, std::uint32_t> positions;
    const auto add = [&](const Profile& profile, const Counterparts& shared, Counts MatchedFunction::* side) {
        for (const Entry& entry : profile.entries) {
            const EntryKey key{shared.of(entry.owner), shared.of(entry.place)};
            const std::uint32_t row = intern(
                positions, key, functions, [&] { return MatchedFunction{key.owner, key.place, none, none}; });
            (functions[row].*side)[entry.column] += entry.count;
        }
    };
    add(comparison.after, comparison.of_new, &MatchedFunction::after);
    add(comparison.before, comparison.of_old, &MatchedFunction::before);
}

}  // namespace op
