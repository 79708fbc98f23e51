#include "libop/images/image_search.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "libop/images/image_store.h"

#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>
#include <fmt/chrono.h>

#include <algorithm>
#include <mutex>
#include <set>

namespace op {
namespace {

namespace fs = boost::filesystem;

/// Empty if the session has none.
std::string hash_of(const Image& image) {
    return image.content ? image.content->hash : "";
}

bool has_hash(const Image& image) {
    return !hash_of(image).empty();
}

/// To the kernel, `-` and `_` in a module's name are the same.
std::string listing_name(std::string name) {
    if (name.ends_with(".ko")) {
        std::ranges::replace(name, '-', '_');
    }
    return name;
}

std::multimap<std::string, std::string> list_files(const std::vector<std::string>& folders) {
    std::set<std::string> paths;
    for (const std::string& folder : folders) {
        boost::system::error_code error;
        for (fs::recursive_directory_iterator
                 entry(fs::canonical(folder, error), fs::directory_options::skip_permission_denied, error),
             end;
             !error && entry != end; entry.increment(error)) {
            paths.insert(entry->path().string());
        }
    }
    std::multimap<std::string, std::string> files;
    for (const std::string& path : paths) {
        files.emplace(listing_name(std::string(base_name(path))), path);
    }
    return files;
}

std::vector<std::string> usual_places(const Image& image) {
    const std::string path = recorded_path(image);
    std::vector<std::string> places;
    if (path.empty()) {
        return places;
    }
    for (const std::string& root : search_of(image).roots) {
        places.push_back(path_under(root, path));
    }
    // A time is too weak a proof for a file from another system than the one that was asked for.
    if (places.empty() || !image.known_by_time) {
        places.push_back(path);
    }
    return places;
}

std::vector<std::string> searched_places(const Image& image) {
    const ImageSearch& search = search_of(image);
    std::vector<std::string> places;
    if (search.folders.empty()) {
        return places;
    }
    static std::mutex mutex;
    if (const std::scoped_lock lock(mutex); !search.listing) {
        search.listing = list_files(search.folders);
    }
    const bool is_module = image.kind == ImageKind::kernel && recorded_path(image).empty();
    const auto [first, last] = search.listing->equal_range(
        listing_name(std::string(base_name(image.path)) + (is_module ? ".ko" : "")));
    std::transform(first, last, std::back_inserter(places), [](const auto& entry) { return entry.second; });
    return places;
}

std::string time_text(std::uint64_t seconds) {
    constexpr std::uint64_t year_10000 = 253'402'300'800;
    return seconds >= year_10000
               ? std::to_string(seconds)
               : fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(static_cast<std::time_t>(seconds)));
}

/// Why the file is not known to be the image. Empty if it is.
std::string doubt_about(int fd, const std::string& path, const Image& image) {
    const FileStamp stamp = stamp_of(fd).value_or(FileStamp{});
    if (image.known_by_time && !has_hash(image)) {
        if (*image.known_by_time == 0) {
            return fmt::format("the session has no time by which to check {}", path);
        }
        return stamp.modified / second == *image.known_by_time
                   ? ""
                   : fmt::format("{} was last modified at {}, and the file that ran at {}", path,
                                 time_text(stamp.modified / second), time_text(*image.known_by_time));
    }
    if ((image.stamp != FileStamp{} && stamp == image.stamp) ||
        (has_hash(image) && has_content(fd, hash_of(image)))) {
        return {};
    }
    return fmt::format("{} is not known to be the one that ran",
                       path == image.path ? "the file there now" : path);
}

/// An archive can hold a copy that the recorder did not keep.
FoundImage open_kept_copy(const Image& image) {
    const std::string path = has_hash(image) ? kept_image_path(image.store_path, hash_of(image)) : "";
    UniqueFd copy = open_regular_file(path);
    const int error_number = errno;
    if (!copy && (!image.content || !image.content->kept)) {
        return {.problem = image.known_by_time ? "" : problem_of(image, "no copy was kept")};
    }
    if (!copy) {
        return {.problem =
                    fmt::format("its kept copy {} cannot be read ({})", path, errno_text(error_number))};
    }
    if (!has_content(copy.get(), hash_of(image))) {
        const std::uint64_t size = stamp_of(copy.get()).value_or(FileStamp{}).size;
        return {
            .problem = fmt::format("its kept copy {} is damaged", path),
            .damage = fmt::format("{}, the kept copy of {}, {}", path, image.path,
                                  size < image.stamp.size
                                      ? fmt::format("was cut at offset {}", size)
                                      : "is damaged: its bytes from offset 0 on no longer have its hash")};
    }
    return {std::move(copy), path, true};
}

/// Hashing a large copy would take longer than the report. The very file that ran needs no hashing.
FoundImage open_large_original(const Image& image) {
    constexpr std::uint64_t quick_to_hash = std::uint64_t{8} << 20U;
    if (image.stamp.size <= quick_to_hash || !search_of(image).roots.empty()) {
        return {};
    }
    FoundImage found{open_regular_file(recorded_path(image)), image.path};
    return found.file && stamp_of(found.file.get()) == image.stamp ? std::move(found) : FoundImage{};
}

FoundImage open_original(const Image& image) {
    std::vector<FoundImage> doubted;
    std::string unreadable;
    const auto try_each = [&](const std::vector<std::string>& paths) -> FoundImage {
        for (const std::string& path : paths) {
            FoundImage found{open_regular_file(path), path};
            if (!found.file) {
                const int reason = errno;
                unreadable = fmt::format("{} cannot be read ({})", path == image.path ? "the file" : path,
                                         errno_text(reason));
                continue;
            }
            found.problem = doubt_about(found.file.get(), path, image);
            if (found.problem.empty()) {
                return found;
            }
            doubted.push_back(std::move(found));
        }
        return {};
    };
    FoundImage found = try_each(usual_places(image));
    const bool is_in_usual_place = !doubted.empty();
    if (!found.file) {
        found = try_each(searched_places(image));
    }
    if (found.file) {
        return found;
    }
    if (!image.known_by_time || has_hash(image)) {
        return {.problem = doubted.empty() ? unreadable : doubted.front().problem};
    }
    if (doubted.empty()) {
        return {.problem = (unreadable.empty() ? "its file was not found" : unreadable) +
                           "; say where it is with --root or --image-path"};
    }
    if (!search_of(image).trust_binaries) {
        return {.problem = doubted.front().problem + "; --trust-binaries uses it anyway"};
    }
    if (!is_in_usual_place && doubted.size() > 1) {
        return {.problem =
                    fmt::format("it may be {} or {}; narrow --image-path", doubted[0].path, doubted[1].path)};
    }
    return std::move(doubted.front());
}

}  // namespace

const ImageSearch& search_of(const Image& image) {
    static const ImageSearch nowhere_else;
    return image.search ? *image.search : nowhere_else;
}

bool has_content(int fd, const std::string& hash) {
    static std::mutex mutex;
    static std::set<std::pair<FileStamp, std::string>> proven;
    const std::pair key(stamp_of(fd).value_or(FileStamp{}), hash);
    if (const std::scoped_lock lock(mutex); proven.contains(key)) {
        return true;
    }
    if (hash_file(fd) != hash) {
        return false;
    }
    const std::scoped_lock lock(mutex);
    proven.insert(key);
    return true;
}

bool has_file(const Image& image) {
    if (image.kind == ImageKind::kernel && image.build_id.empty()) {
        return image.known_by_time && image.path != "no-vmlinux" && (!image.content || image.content->kept);
    }
    return image.kind != ImageKind::anonymous && image.kind != ImageKind::unknown;
}

std::string recorded_path(const Image& image) {
    if (image.known_by_time && image.path == "kallsyms") {
        return "/proc/kallsyms";
    }
    return image.path.starts_with('/') ? image.path : "";
}

FoundImage find_image(const Image& image) {
    FoundImage found = open_large_original(image);
    if (!found.file) {
        found = open_kept_copy(image);
    }
    if (!found.file) {
        const std::string no_copy = found.problem;
        std::string damage = std::move(found.damage);
        found = open_original(image);
        found.damage = std::move(damage);
        if (!found.file && !no_copy.empty()) {
            found.problem = found.problem.empty() ? no_copy : no_copy + ", and " + found.problem;
        }
    }
    const std::vector<std::string>& roots = search_of(image).roots;
    found.debug_search = {.image_path = image.path};
    found.debug_search.roots.insert(found.debug_search.roots.begin(), roots.begin(), roots.end());
    if (found.file && !found.is_kept_copy && std::ranges::count(usual_places(image), found.path) == 0) {
        found.debug_search.image_path = found.path;
    }
    return found;
}

std::string path_for_other_programs(const Image& image) {
    const FoundImage found = find_image(image);
    const UniqueFd at_path = open_regular_file(image.path);
    if (!found.file || (at_path && hash_file(at_path.get()) == hash_file(found.file.get()))) {
        return image.path;
    }
    if (at_path) {
        notice(fmt::format("warning: {} is no longer the file that ran, and would give wrong names; use {}",
                           image.path, found.path));
    }
    return found.path;
}

std::string problem_of(const Image& image, const std::string& otherwise) {
    if (!image.content) {
        return "the recorder has not kept it yet, or was stopped before it could";
    }
    return image.content->problem.empty() ? otherwise : image.content->problem;
}

std::vector<std::string> steps_from_root(std::string_view path) {
    std::vector<std::string> steps;
    // A system call would end the path at a NUL, and so see "..\0x" as a step upwards.
    for (const std::string_view step : split(path.substr(0, path.find('\0')), '/')) {
        if (step == ".." && !steps.empty()) {
            steps.pop_back();
        } else if (!step.empty() && step != "." && step != "..") {
            steps.emplace_back(step);
        }
    }
    return steps;
}

std::string path_under(const std::string& root, std::string_view path) {
    return (fs::path(root) / join(steps_from_root(path), "/")).string();
}

std::string rooted_source(const Image& image, const std::string& path) {
    for (const std::string& root : search_of(image).roots) {
        if (std::string rooted = path_under(root, path); open_regular_file(rooted)) {
            return rooted;
        }
    }
    return path;
}

}  // namespace op
