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

/// To the kernel, `-` and `_` in a module's name are the same.
std::string listing_name(std::string name) {
    if (name.ends_with(".ko")) {
        std::ranges::replace(name, '-', '_');
    }
    return name;
}

std::multimap<std::string, std::string> list_files(const std::vector<std::string>& dirs) {
    std::set<std::string> paths;
    for (const std::string& dir : dirs) {
        boost::system::error_code error;
        for (fs::recursive_directory_iterator
                 entry(fs::canonical(dir, error), fs::directory_options::skip_permission_denied, error),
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

std::vector<std::string> default_paths(const Image& image) {
    const std::string path = recorded_path(image);
    std::vector<std::string> paths;
    if (path.empty()) {
        return paths;
    }
    for (const std::string& root : search_of(image).roots) {
        paths.push_back(path_under(root, path));
    }
    // With a root given, do not fall back to this machine's file: a matching time is too weak a check.
    if (paths.empty() || !image.required_time) {
        paths.push_back(path);
    }
    return paths;
}

std::vector<std::string> searched_paths(const Image& image) {
    const ImageSearch& search = search_of(image);
    std::vector<std::string> paths;
    if (search.folders.empty()) {
        return paths;
    }
    static std::mutex mutex;
    if (const std::scoped_lock lock(mutex); !search.listing) {
        search.listing = list_files(search.folders);
    }
    const bool is_module = image.kind == ImageKind::kernel && recorded_path(image).empty();
    const auto [first, last] = search.listing->equal_range(
        listing_name(std::string(base_name(image.path)) + (is_module ? ".ko" : "")));
    std::transform(first, last, std::back_inserter(paths), [](const auto& entry) { return entry.second; });
    return paths;
}

std::string time_text(std::uint64_t seconds) {
    constexpr std::uint64_t year_10000 = 253'402'300'800;
    return seconds >= year_10000
               ? std::to_string(seconds)
               : fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(static_cast<std::time_t>(seconds)));
}

/// Why the file may not be the image. Empty if it matches.
std::string mismatch_of(int fd, const std::string& path, const Image& image) {
    const FileStamp stamp = stamp_of(fd).value_or(FileStamp{});
    if (image.required_time) {
        if (*image.required_time == 0) {
            return fmt::format("the session has no time by which to check {}", path);
        }
        return stamp.modified / second == *image.required_time
                   ? ""
                   : fmt::format("{} was last modified at {}, and the file that ran at {}", path,
                                 time_text(stamp.modified / second), time_text(*image.required_time));
    }
    if ((image.stamp != FileStamp{} && stamp == image.stamp) ||
        (!image.hash().empty() && has_content(fd, image.hash()))) {
        return {};
    }
    return fmt::format("{} is not known to be the one that ran",
                       path == image.path ? "the file there now" : path);
}

/// An archive can hold a copy that the recorder did not keep.
FoundImage open_kept_copy(const Image& image) {
    const std::string path = image.hash().empty() ? "" : kept_image_path(image.store_path, image.hash());
    UniqueFd copy = open_regular_file(path);
    const int error_number = errno;
    if (!copy && (!image.content || !image.content->kept)) {
        return {.problem = image.required_time ? "" : problem_of(image, "no copy was kept")};
    }
    if (!copy) {
        return {.problem =
                    fmt::format("its kept copy {} cannot be read ({})", path, errno_text(error_number))};
    }
    if (!has_content(copy.get(), image.hash())) {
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

/// Hashing a large copy would take longer than the report, so prefer the original if its stamp is unchanged.
FoundImage open_large_original(const Image& image) {
    constexpr std::uint64_t quick_to_hash = std::uint64_t{8} << 20U;
    if (image.stamp.size <= quick_to_hash || !search_of(image).roots.empty()) {
        return {};
    }
    FoundImage found{open_regular_file(recorded_path(image)), image.path};
    return found.file && stamp_of(found.file.get()) == image.stamp ? std::move(found) : FoundImage{};
}

FoundImage open_original(const Image& image) {
    std::vector<FoundImage> mismatched;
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
            found.problem = mismatch_of(found.file.get(), path, image);
            if (found.problem.empty()) {
                return found;
            }
            mismatched.push_back(std::move(found));
        }
        return {};
    };
    FoundImage found = try_each(default_paths(image));
    const bool is_at_default_path = !mismatched.empty();
    if (!found.file) {
        found = try_each(searched_paths(image));
    }
    if (found.file) {
        return found;
    }
    if (!image.required_time) {
        return {.problem = mismatched.empty() ? unreadable : mismatched.front().problem};
    }
    if (mismatched.empty()) {
        return {.problem = (unreadable.empty() ? "its file was not found" : unreadable) +
                           "; say where it is with --root or --image-path"};
    }
    if (!search_of(image).trust_binaries) {
        return {.problem = mismatched.front().problem + "; --trust-binaries uses it anyway"};
    }
    if (!is_at_default_path && mismatched.size() > 1) {
        return {.problem = fmt::format("it may be {} or {}; narrow --image-path", mismatched[0].path,
                                       mismatched[1].path)};
    }
    return std::move(mismatched.front());
}

}  // namespace

const ImageSearch& search_of(const Image& image) {
    static const ImageSearch empty_search;
    return image.search ? *image.search : empty_search;
}

bool has_content(int fd, const std::string& hash) {
    static std::mutex mutex;
    static std::set<std::pair<FileStamp, std::string>> verified;
    const std::pair key(stamp_of(fd).value_or(FileStamp{}), hash);
    if (const std::scoped_lock lock(mutex); verified.contains(key)) {
        return true;
    }
    if (hash_file(fd) != hash) {
        return false;
    }
    const std::scoped_lock lock(mutex);
    verified.insert(key);
    return true;
}

bool has_file(const Image& image) {
    if (image.kind == ImageKind::kernel && image.build_id.empty()) {
        return image.is_kernel_file;
    }
    return image.kind != ImageKind::anonymous && image.kind != ImageKind::source &&
           image.kind != ImageKind::unknown;
}

std::string recorded_path(const Image& image) {
    return image.path.starts_with('/') ? image.path : image.file_path;
}

std::vector<std::string> possible_paths(const Image& image) {
    std::vector<std::string> paths = default_paths(image);
    std::ranges::move(searched_paths(image), std::back_inserter(paths));
    return paths;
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
    if (found.file && !found.is_kept_copy && std::ranges::count(default_paths(image), found.path) == 0) {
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

std::vector<std::string> path_components(std::string_view path) {
    std::vector<std::string> components;
    // A system call would end the path at a NUL, and so read "..\0x" as "..".
    for (const std::string_view component : split(path.substr(0, path.find('\0')), '/')) {
        if (component == ".." && !components.empty()) {
            components.pop_back();
        } else if (!component.empty() && component != "." && component != "..") {
            components.emplace_back(component);
        }
    }
    return components;
}

std::string path_under(const std::string& root, std::string_view path) {
    return (fs::path(root) / join(path_components(path), "/")).string();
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
