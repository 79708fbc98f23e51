#include "pp/compare/matching.h"

#include "libop/base/text.h"
#include "libop/session/generated_code.h"
#include "libop/symbols/clone_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

/// V8 writes "JS:*name /path/file.js:LINE:COLUMN", where the star is one of its marks for a tier.
std::string stable_script_name(std::string_view name) {
    name.remove_prefix(name.find(':') + 1);
    name.remove_prefix(std::min(name.find_first_not_of("*~^+'"), name.size()));
    const std::size_t space = name.rfind(' ');
    if (space == std::string_view::npos) {
        return fmt::format("JS:{}", name);
    }
    std::string_view file = base_name(name.substr(space + 1));
    // Edits change a function's line, so drop it, unless the function has no name.
    if (space != 0 && drop_number(file, ':')) {
        drop_number(file, ':');
    }
    return fmt::format("JS:{} {}", name.substr(0, space), file);
}

/// The JVM calls a lambda's class "Outer$$Lambda$14/0x0000000800c03000", by its order and its address.
std::string without_lambda_numbers(std::string name) {
    constexpr std::string_view mark = "$$Lambda";
    for (std::size_t at = 0; (at = name.find(mark, at)) != std::string::npos;) {
        at += mark.size();
        const std::size_t address = name.find_first_not_of("$0123456789", at);
        if (address != std::string::npos && name.compare(address + 1, 2, "0x") == 0) {
            name.erase(at, name.find_first_not_of("0123456789abcdef", address + 3) - at);
        }
    }
    return name;
}

/// "libz.so.1.3" and "libz-1.4.so" are both "libz.so".
std::string without_version(std::string_view name) {
    std::string rest;
    for (const char letter : name) {
        if (decimal_digits.find(letter) == std::string_view::npos) {
            rest += letter;
        } else if (rest.ends_with('.') || rest.ends_with('-') || rest.ends_with('_')) {
            rest.pop_back();
        }
    }
    return rest;
}

/// What one profile knows of a path.
struct SeenFile {
    std::set<std::string> contents;
    std::set<std::string> functions;  ///< Only if the other profile lacks the path.
    bool is_application = false;
};

using SeenFiles = std::map<std::string, SeenFile>;

SeenFiles survey(const Profile& profile) {
    SeenFiles files;
    for (const Owner& owner : profile.owners) {
        files[profile.texts[owner.application]].is_application = true;
    }
    std::vector<bool> seen(profile.session.images.id_limit());
    for (const Place& place : profile.places) {
        if (seen[number_of(place.image)]) {
            continue;
        }
        seen[number_of(place.image)] = true;
        const Image& image = profile.session.images[place.image];
        SeenFile& file = files[image.path];
        if (std::string identity = image.build_identity(); !identity.empty()) {
            file.contents.insert(std::move(identity));
        }
    }
    return files;
}

void list_functions(const Profile& profile, const SeenFiles& others, SeenFiles& files) {
    std::vector<bool> is_single;
    for (const Image& image : profile.session.images.with_none()) {
        is_single.push_back(!others.contains(image.path));
    }
    for (const Place& place : profile.places) {
        const Image& image = profile.session.images[place.image];
        const Function& function = profile.functions[place.function];
        // Every program has a main().
        if (is_single[number_of(place.image)] && !is_nameless(function) && !function.is_mark &&
            !function.inlined && function.name != "main" && function.name != "_start" &&
            !function.name.ends_with("@plt")) {
            files[image.path].functions.insert(stable_function_name(function.name, image.kind));
        }
    }
}

/// Tries one kind of evidence after another on the files that have no counterpart yet.
class FilePairing {
public:
    FilePairing(const std::array<SeenFiles, 2>& sides, std::map<std::string, std::string>& keys)
        : keys_(&keys) {
        for (std::size_t side = 0; side < 2; ++side) {
            for (const auto& [path, file] : sides.at(side)) {
                keys[path] = name_in_label(path);
                if (path.starts_with('/') && !sides.at(1 - side).contains(path)) {
                    single_.at(side).emplace(path, file);
                }
            }
        }
    }

    /// Pairs all files for which `mark_of` gives the same text, if both sides have some. An empty text never
    /// pairs.
    void pair_by(const std::function<std::string(const std::string&, const SeenFile&)>& mark_of) {
        std::map<std::string, std::array<std::vector<std::string>, 2>> groups;
        for (std::size_t side = 0; side < 2; ++side) {
            for (const auto& [path, file] : single_.at(side)) {
                groups[mark_of(path, file)].at(side).push_back(path);
            }
        }
        for (const auto& [mark, paths] : groups) {
            if (!mark.empty() && !paths[0].empty() && !paths[1].empty()) {
                unite(paths);
            }
        }
    }

    /// Pairs files if over half of the functions seen in one are in the other. The closest pairs go first.
    void pair_by_functions() {
        std::multimap<std::size_t, std::array<std::string, 2>, std::greater<>> candidates;
        for (const auto& [old_path, old_file] : single_[0]) {
            for (const auto& [new_path, new_file] : single_[1]) {
                std::vector<std::string_view> common;
                std::ranges::set_intersection(old_file.functions, new_file.functions,
                                              std::back_inserter(common));
                if (2 * common.size() > std::min(old_file.functions.size(), new_file.functions.size())) {
                    candidates.insert({common.size(), {old_path, new_path}});
                }
            }
        }
        for (const auto& [common, paths] : candidates) {
            if (single_[0].contains(paths[0]) && single_[1].contains(paths[1])) {
                unite({{{paths[0]}, {paths[1]}}});
            }
        }
    }

private:
    void unite(const std::array<std::vector<std::string>, 2>& paths) {
        for (std::size_t side = 0; side < 2; ++side) {
            for (const std::string& path : paths.at(side)) {
                (*keys_)[path] = paths[1].front();
                single_.at(side).erase(path);
            }
        }
    }

    std::map<std::string, std::string>* keys_;
    std::array<SeenFiles, 2> single_;
};

/// The rows of one image in one profile, by their stable names.
struct ImageRows {
    std::set<std::string> names;
    std::multimap<std::string, std::string> by_any_name;
};

std::set<std::string> images_with_shared_code(const std::array<const Profile*, 2>& sides,
                                              const ImageMatcher& images) {
    std::set<std::string> keys;
    for (const Profile* profile : sides) {
        for (const Place& place : profile->places) {
            if (!profile->functions[place.function].aliases.empty()) {
                keys.insert(images.key(profile->session.images[place.image].path));
            }
        }
    }
    return keys;
}

/// Only for the images with those `keys`.
std::map<std::string, ImageRows> list_rows(const Profile& profile, const ImageMatcher& images,
                                           const std::set<std::string>& keys) {
    std::map<std::string, ImageRows> all;
    for (const Place& place : profile.places) {
        const Image& image = profile.session.images[place.image];
        const Function& function = profile.functions[place.function];
        if (function.inlined || function.is_mark || !keys.contains(images.key(image.path)) ||
            is_nameless(function)) {
            continue;
        }
        ImageRows& rows = all[images.key(image.path)];
        const std::string name = stable_function_name(function.name, image.kind);
        rows.names.insert(name);
        rows.by_any_name.emplace(name, name);
        for (const std::string& alias : function.aliases) {
            rows.by_any_name.emplace(stable_function_name(alias, image.kind), name);
        }
    }
    return all;
}

/// For each row of `own` that has no namesake in `other`: the rows there that share an alias with it.
std::map<std::string, std::set<std::string>> find_partners(const ImageRows& own, const ImageRows& other) {
    std::map<std::string, std::set<std::string>> partners;
    for (const auto& [name, row] : own.by_any_name) {
        if (!other.names.contains(row)) {
            for (auto [match, end] = other.by_any_name.equal_range(name); match != end; ++match) {
                partners[row].insert(match->second);
            }
        }
    }
    // An alias can be listed in several rows. Prefer the rows that have no counterpart yet.
    const auto is_paired = [&](const std::string& row) { return own.names.contains(row); };
    for (auto& [row, rows] : partners) {
        if (!std::ranges::all_of(rows, is_paired)) {
            std::erase_if(rows, is_paired);
        }
    }
    return partners;
}

}  // namespace

std::string stable_function_name(std::string name, ImageKind kind) {
    if (kind == ImageKind::source) {
        return name;
    }
    if (kind == ImageKind::anonymous) {
        for (const std::string_view prefix : {"JS:", "LazyCompile:", "Function:"}) {
            if (name.starts_with(prefix)) {
                return stable_script_name(name);
            }
        }
        return without_lambda_numbers(std::move(name));
    }
    if (const std::size_t tag = name.find('@');
        tag != std::string::npos && tag != 0 && !name.ends_with("@plt")) {
        name.erase(tag);  // A symbol's version.
    }
    return std::string(without_clone_suffixes(std::string_view(name).substr(0, name.find(" [clone ."))));
}

bool is_nameless(const Function& function) {
    return function.name.empty() ||
           (function.name.starts_with("sub_") && function.name == fmt::format("sub_{:x}", function.address));
}

ImageMatcher::ImageMatcher(const Profile& before, const Profile& after) {
    std::array sides{survey(before), survey(after)};
    list_functions(before, sides[1], sides[0]);
    list_functions(after, sides[0], sides[1]);
    const bool one_program_each = std::ranges::all_of(sides, [](const SeenFiles& files) {
        return std::ranges::count_if(files, [](const auto& file) { return file.second.is_application; }) == 1;
    });
    using Path = const std::string&;
    FilePairing pairing(sides, keys_);
    pairing.pair_by(
        [&](Path, const SeenFile& file) { return one_program_each && file.is_application ? "sole" : ""; });
    pairing.pair_by(
        [](Path, const SeenFile& file) { return file.contents.empty() ? "" : *file.contents.begin(); });
    pairing.pair_by([](Path path, const SeenFile&) { return std::string(base_name(path)); });
    pairing.pair_by_functions();
    pairing.pair_by([](Path path, const SeenFile&) { return without_version(base_name(path)); });

    std::map<std::string, std::set<std::string>> contents;
    for (const SeenFiles& files : sides) {
        for (const auto& [path, file] : files) {
            std::set<std::string>& all = contents[key(path)];
            all.insert(file.contents.begin(), file.contents.end());
            if (all.size() > 1) {
                rebuilt_.insert(key(path));
            }
        }
    }
}

SharedNames::SharedNames(const Profile& before, const Profile& after, const ImageMatcher& images) {
    const std::set<std::string> keys = images_with_shared_code({&before, &after}, images);
    if (keys.empty()) {
        return;
    }
    std::array sides{list_rows(before, images, keys), list_rows(after, images, keys)};
    for (const std::string& key : keys) {
        for (std::size_t side = 0; side < 2; ++side) {
            for (const auto& [row, partners] : find_partners(sides.at(side)[key], sides.at(1 - side)[key])) {
                for (const std::string& partner : partners) {
                    unite(key, row, partner);
                }
            }
        }
    }
}

void SharedNames::unite(const std::string& image_key, const std::string& first, const std::string& other) {
    std::map<std::string, Group>& groups = groups_[image_key];
    const auto group_with = [&](const std::string& name) {
        Group& group = groups[name];
        return group = group ? group : std::make_shared<std::set<std::string>>(std::set{name});
    };
    Group larger = group_with(first);
    Group smaller = group_with(other);
    if (larger == smaller) {
        return;
    }
    if (larger->size() < smaller->size()) {
        std::swap(larger, smaller);
    }
    for (const std::string& name : *smaller) {
        larger->insert(name);
        groups[name] = larger;
    }
}

const std::set<std::string>* SharedNames::group_of(const std::string& image_key,
                                                   const std::string& name) const {
    const auto image = groups_.find(image_key);
    if (image == groups_.end()) {
        return nullptr;
    }
    const auto group = image->second.find(name);
    return group != image->second.end() ? group->second.get() : nullptr;
}

}  // namespace op
