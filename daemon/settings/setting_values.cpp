#include "daemon/settings/setting_values.h"

#include "daemon/kernel/kernel_space.h"
#include "daemon/kernel/vmlinux.h"
#include "daemon/system/cgroup_tree.h"
#include "libop/base/content_hash.h"
#include "libop/base/text.h"
#include "libop/cli/command_line.h"
#include "libop/files/users.h"

#include <boost/filesystem/operations.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

/// Whether an entry of the image filter names kernel code, as "kallsyms" and "[ext4]" do.
bool is_kernel_label(std::string_view image) {
    return image == kernel_image_name || (image.starts_with('[') && image.ends_with(']'));
}

bool means_no_limit(std::string_view value) {
    const std::string word = to_lower(trim(value));
    return word == "none" || word == "off" || word == "unlimited" || word == "never";
}

std::optional<Nanoseconds> parse_age(std::string_view value) {
    const std::optional<Nanoseconds> age = means_no_limit(value) ? 0 : parse_duration(value);
    return age && (*age == 0 || *age >= second) ? age : std::nullopt;
}

}  // namespace

bool is_unset(std::string_view value) {
    return value.empty() || value == "0" || to_lower(value) == "none";
}

bool stored_switch(std::string_view name, const std::string& text) {
    return choice_argument(name, text, {"0", "1", "no", "yes", "false", "true", "off", "on"}) % 2 == 1;
}

std::string stored_path(std::string_view /*name*/, const std::string& path) {
    if (!path.starts_with('/')) {
        throw Error(fmt::format("'{}' is not a full path", path),
                    "Start it with a slash; ~ and $NAME are not expanded.");
    }
    return path;
}

std::string stored_vmlinux(std::string_view name, const std::string& path) {
    return is_unset(path) ? "" : stored_path(name, path);
}

std::vector<std::string> stored_images(std::string_view name, const std::string& list) {
    std::vector<std::string> images = split_list(is_unset(list) || list == "all" ? "" : list);
    for (std::string& image : images) {
        image = is_kernel_label(image) ? image : stored_path(name, image);
    }
    return images;
}

std::string stored_cgroup(std::string_view /*name*/, const std::string& text) {
    return is_unset(text) ? "" : text;
}

std::string stored_group(std::string_view /*name*/, const std::string& text) {
    return to_lower(text) == "none" ? "" : text;
}

std::string path_argument(std::string_view name, const std::string& path) {
    if (path.empty()) {
        throw Error(fmt::format("{} is empty", name), "Give a path.");
    }
    std::string full;
    for (const auto& part : boost::filesystem::absolute(path).relative_path()) {
        full += part == "." ? "" : "/" + part.string();
    }
    return full.empty() ? "/" : full;
}

std::string vmlinux_argument(std::string_view name, const std::string& path) {
    std::string full = path_argument(name, path);
    require_elf_kernel(full);
    return full;
}

std::string cgroup_argument(std::string_view /*name*/, const std::string& text) {
    return text.empty() || text == "none" ? "" : open_cgroup(text).name;
}

std::string group_argument(std::string_view name, const std::string& text) {
    std::string group = stored_group(name, std::string(trim(text)));
    if (!group.empty()) {
        std::ignore = find_group(group);
    }
    return group;
}

std::vector<std::string> images_argument(std::string_view name, const std::string& list) {
    std::vector<std::string> images = split_list(list);
    if (images.empty()) {
        throw Error("--image is empty", "Give the paths of programs and libraries, or 'all'.");
    }
    if (std::ranges::count(images, "all") != 0) {
        return {};
    }
    for (std::string& image : images) {
        image = is_kernel_label(image) ? image : path_argument(name, image);
    }
    return images;
}

std::vector<std::string> checked_images_argument(std::string_view name, const std::string& list) {
    std::vector<std::string> images = images_argument(name, list);
    for (const std::string& image : images) {
        if (is_kernel_label(image) || access(image.c_str(), F_OK) == 0) {
            continue;
        }
        if (image.find_first_of("*?") != std::string::npos) {
            throw Error(fmt::format("--image takes no globs, as in '{}'", image),
                        "List the paths, or record everything and give the glob to opreport.");
        }
        notice(fmt::format("--image: there is no {} yet; PATH is not searched", image));
    }
    return images;
}

void add_log_topics(const std::string& list, const std::vector<std::string>& choices,
                    std::vector<std::string>& topics) {
    for (const std::string& word : split_list(trim(list).empty() ? choices.front() : list)) {
        const std::string& topic = choices[choice_argument("--verbose", word, choices)];
        if (topic == choices.front()) {
            topics.assign(choices.begin() + 1, choices.end());
            std::erase(topics, "ext");
        } else if (topic == "ext") {
            notice("--verbose=ext has no effect: there are no extended features, such as IBS, to log");
        } else {
            topics.push_back(topic);
        }
    }
}

std::uint64_t image_size_argument(std::string_view name, std::string_view value) {
    const std::optional<std::uint64_t> size = parse_size(value, mebibyte);
    if (!size || *size % mebibyte != 0 || *size > max_hashed_size) {
        throw invalid_value(name, value, "Give a whole number of MiB from 0 to 4096, as in 256, 256M or 1G.");
    }
    return *size;
}

std::uint64_t max_size_argument(std::string_view name, std::string_view value) {
    const std::optional<std::uint64_t> size = means_no_limit(value) ? 0 : parse_size(value);
    if (!size || (*size != 0 && *size < mebibyte)) {
        throw invalid_value(name, value,
                            "Give a size of at least 1M, with its unit, as in 500M or 2G; or 'none'.");
    }
    return *size;
}

Nanoseconds max_age_argument(std::string_view name, std::string_view value) {
    const std::optional<Nanoseconds> age = parse_age(value);
    if (!age) {
        throw invalid_value(name, value, "Give a time of at least 1s, as in 90m, 12h or 7d; or 'none'.");
    }
    return *age;
}

Coarsening coarsening_argument(std::string_view name, std::string_view value) {
    const std::vector<std::string> ages = split_list(means_no_limit(value) ? "0,0" : value);
    const std::optional<Nanoseconds> minutes = ages.size() == 2 ? parse_age(ages[0]) : std::nullopt;
    const std::optional<Nanoseconds> hours = ages.size() == 2 ? parse_age(ages[1]) : std::nullopt;
    if (!minutes || !hours || (*hours != 0 && (*minutes == 0 || *hours < *minutes))) {
        throw invalid_value(name, value,
                            "Give two ages of at least 1s, the lower first, as in 10m,1d; or 'none'.");
    }
    return {*minutes, *hours};
}

std::string format_event_list(const std::vector<EventSpec>& events) {
    std::vector<std::string> specs;
    std::ranges::transform(events, std::back_inserter(specs), format_event_spec);
    return join(specs, ",");
}

std::string format_image_list(const std::vector<std::string>& images) {
    std::string list;
    for (const std::string& image : images) {
        list += list.ends_with('\\') ? " " : "";  // Otherwise the backslash would escape the comma.
        list += list.empty() ? "" : ",";
        for (const char letter : image) {
            list += letter == ',' ? "\\," : std::string(1, letter);
        }
    }
    return list;
}

std::string format_max_size(std::uint64_t size) {
    return size == 0 ? "none" : format_size(size);
}

std::string format_age(Nanoseconds age) {
    return age == 0 ? "none" : format_duration(age);
}

std::string format_coarsening(const Coarsening& ages) {
    return format_age(ages.minutes_from) + "," + format_age(ages.hours_from);
}

}  // namespace op
