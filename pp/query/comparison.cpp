#include "pp/query/comparison.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "pp/query/classes.h"
#include "pp/query/tally.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace op {
namespace {

Profile run_side(const Query& query, std::string_view side) {
    try {
        Profile profile = run_query(query);
        for (const Warning& warning : profile.session.warnings) {
            notice(fmt::format("warning: in the {} profile, {}", side, printable(warning.message)));
        }
        return profile;
    } catch (const Error& error) {
        throw Error(fmt::format("in the {} profile, {}", side, error.what()), error.cure());
    }
}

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
void align_columns(Profile& before, Profile& after) {
    if (!have_same_classes(before, after) && (before.axis == Axis::cpu || after.axis == Axis::cpu)) {
        notice("the two profiles have samples on different CPUs, so CPUs are merged");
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

/// The label of anonymous code goes on to name its process, which is another in each run.
std::string lasting_name(const std::string& path) {
    return std::string(base_name(std::string_view(path).substr(0, path.find(" (tgid:"))));
}

/// Decides which images and applications are the same on both sides, though they may have moved.
class ImageMatcher {
public:
    ImageMatcher(const Profile& before, const Profile& after) {
        const std::set<std::string> old_programs = survey(before);
        const std::set<std::string> new_programs = survey(after);
        if (old_programs.size() == 1 && new_programs.size() == 1) {
            sole_programs_ = {*old_programs.begin(), *new_programs.begin()};
        }
    }

    [[nodiscard]] std::string key(const std::string& path) const {
        if (sole_programs_.contains(path)) {
            return {};
        }
        const std::string name = lasting_name(path);
        return ambiguous_.contains(name) ? path : name;
    }

private:
    /// Returns the applications.
    std::set<std::string> survey(const Profile& profile) {
        std::set<std::string> applications;
        std::set<TextId> paths;
        for (const Entry& entry : profile.entries) {
            applications.insert(profile.texts[profile.owners[entry.owner].application]);
            paths.insert({profile.owners[entry.owner].application,
                          profile.image_paths[profile.places[entry.place].image]});
        }
        std::set<std::string> names;
        for (const TextId id : paths) {
            const std::string& path = profile.texts[id];
            if (path.starts_with('/') && !names.insert(lasting_name(path)).second) {
                ambiguous_.insert(lasting_name(path));
            }
        }
        return applications;
    }

    std::set<std::string> ambiguous_;      ///< Base names that several files have on one side.
    std::set<std::string> sole_programs_;  ///< If each side has one, they match whatever their names.
};

using FunctionKey = std::tuple<std::string, std::string, std::string, bool>;

FunctionKey key_of(const Profile& profile, const Entry& entry, const ImageMatcher& images) {
    const Place& place = profile.places[entry.place];
    const Image& image = profile.session.images[place.image];
    const Function& function = profile.functions[place.function];
    // A name that was made from an address means nothing in another build.
    const bool made_up = function.name == fmt::format("sub_{:x}", function.address) && image.content;
    return {made_up ? function.name + image.content->hash : function.name, images.key(image.path),
            images.key(profile.texts[profile.owners[entry.owner].application]), function.inlined};
}

/// Copies what describes a function of one profile into the tables of another.
class FunctionImporter {
public:
    FunctionImporter(const Profile& from, Profile& to) : from_(&from), to_(&to) {}

    OwnerId owner(OwnerId id) { return to_->owners.add({text(from_->owners[id].application)}); }

    PlaceId place(PlaceId id) {
        const Place& place = from_->places[id];
        Function function = from_->functions[place.function];
        function.entry.file = text(function.entry.file);
        return to_->places.add(
            {image(place.image), to_->functions.add(function), function.address, function.entry});
    }

private:
    TextId text(TextId id) { return to_->texts.add(from_->texts[id]); }

    ImageId image(ImageId id) {
        ImageId& copy = images_[id];
        if (copy == ImageId::none && id != ImageId::none) {
            copy = to_->session.images.add(from_->session.images[id]);
            to_->session.images[copy].id = copy;
            to_->image_paths.add(text(from_->image_paths[id]));
        }
        return copy;
    }

    const Profile* from_;
    Profile* to_;
    FlatMap<ImageId, ImageId> images_;
};

std::vector<MatchedFunction> match_functions(const Profile& before, Profile& after) {
    const ImageMatcher images(before, after);
    const Counts none(after.columns.size());
    std::vector<MatchedFunction> functions;
    std::map<FunctionKey, std::size_t> positions;
    for (const Entry& entry : after.entries) {
        const auto [found, added] = positions.try_emplace(key_of(after, entry, images), functions.size());
        if (added) {
            functions.push_back({entry.owner, entry.place, none, none});
        }
        functions[found->second].after[entry.column] += entry.count;
    }
    FunctionImporter importer(before, after);
    for (const Entry& entry : before.entries) {
        const auto [found, added] = positions.try_emplace(key_of(before, entry, images), functions.size());
        if (added) {
            functions.push_back({importer.owner(entry.owner), importer.place(entry.place), none, none});
        }
        functions[found->second].before[entry.column] += entry.count;
    }
    return functions;
}

}  // namespace

Comparison compare_profiles(Query query, const Specification& old_specification) {
    query.merge.processes = query.merge.threads = true;
    Query old_query = query;
    old_query.specification = old_specification;
    Comparison comparison{run_side(old_query, "old"), run_side(query, "new")};
    align_columns(comparison.before, comparison.after);
    comparison.functions = match_functions(comparison.before, comparison.after);
    return comparison;
}

}  // namespace op
