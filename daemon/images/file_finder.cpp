#include "daemon/images/file_finder.h"

#include "daemon/images/mount_ages.h"
#include "daemon/jit/jit_files.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace op {
namespace {

/// How a candidate was reached, which matters only where its inode is not unique.
enum class Route : std::uint8_t {
    first_try,  ///< In the recorder's own view, before any better.
    process,    ///< Through the process that mapped it.
    inherited,  ///< Through an ancestor that had the same view.
    guess,
};

struct Candidate {
    std::string path;
    Route route = Route::guess;
    bool is_running = false;  ///< The process's executable, which the kernel lets nobody write to.
};

std::size_t head_hash_of(int fd) {
    return std::hash<std::string>{}(read_at(fd, 0, 4096));
}

/// A time that is still to come is another machine's clock, or was set by hand, and proves nothing.
bool is_since(Nanoseconds file_time, Nanoseconds mapped_at) {
    return record_time_of(file_time).value_or(0) > static_cast<SignedTime>(mapped_at);
}

Nanoseconds birth_time_of(int fd) {
    struct statx status{};
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 || (status.stx_mask & STATX_BTIME) == 0) {
        return 0;
    }
    return static_cast<Nanoseconds>(status.stx_btime.tv_sec) * second + status.stx_btime.tv_nsec;
}

/// Where that process has a file without a name open, such as a memfd.
std::string find_open_file(std::uint32_t pid, const CodeMapped& mapping) {
    constexpr std::size_t most_tried = 1024;
    const std::string folder = fmt::format("/proc/{}/fd", pid);
    const std::vector<std::uint32_t> descriptors = numbered_entries(folder);
    for (std::size_t i = 0; i < std::min(descriptors.size(), most_tried); ++i) {
        std::string path = fmt::format("{}/{}", folder, descriptors[i]);
        if (struct stat status{}; read_link(path) == mapping.path && stat(path.c_str(), &status) == 0 &&
                                  status.st_ino == mapping.inode) {
            return path;
        }
    }
    return {};
}

class FileFinder {
public:
    FileFinder(const CodeMapped& mapping, Nanoseconds mapped_at, EarlierImages earlier, TrackedImage& image)
        : mapping_(&mapping), mapped_at_(mapped_at), earlier_(earlier), image_(&image) {}

    void find(const ProcessOrigin& origin) {
        origin_ = &origin;
        const Route own = origin.has_execed_since ? Route::guess : Route::process;
        if (holds({mapping_->path, Route::first_try}) || holds_through_process(own)) {
            return;
        }
        // A view that can still be seen is better evidence than any that it may have come from.
        bool is_view_gone = origin.has_execed_since || !root_of(mapping_->task.tid);
        for (const Ancestor& ancestor : origin.ancestors) {
            if (holds_through(ancestor.pid,
                              is_view_gone && ancestor.shares_view ? Route::inherited : Route::guess)) {
                return;
            }
            is_view_gone = is_view_gone && !(ancestor.shares_view && root_of(ancestor.pid));
        }
        std::ignore =
            (is_first_try_open_ && holds({mapping_->path})) ||
            std::ranges::any_of(earlier_, [&](const auto& image) {
                return image->file && !image->has_unique_inode && holds({descriptor_path(image->file.get())});
            });
    }

private:
    static std::optional<std::string> root_of(std::uint32_t tid) {
        return read_link(fmt::format("/proc/{}/root", tid));
    }

    bool holds_through_process(Route route) {
        const std::uint32_t tid = mapping_->task.tid;
        const std::string link =
            fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, mapping_->start.value, mapping_->end.value);
        is_still_mapped_ = route == Route::process;  // Or else neither of these opens.
        if (holds({link, route}) || holds({fmt::format("/proc/{}/exe", tid), route, true})) {
            return true;
        }
        // Only root may open that link, but it tells anyone where the file is now, after renames and
        // chroot().
        const std::optional<std::string> path = read_link(link);
        is_still_mapped_ = is_still_mapped_ && path;
        std::optional<std::string> root = path ? root_of(tid) : std::nullopt;
        if (!path || !root) {
            return holds_through(tid, route);
        }
        root = root == "/" ? "" : *root;
        const bool is_held =
            path->starts_with(*root + "/")
                ? holds({fmt::format("/proc/{}/root{}", tid, path->substr(root->size())), route})
                : holds({*path, shares_our_mounts(tid) ? route : Route::guess});
        return is_held || holds_open_file(tid, route) ||
               holds({fmt::format("/proc/{}/root{}", tid, mapping_->path)});
    }

    bool holds_through(std::uint32_t pid, Route route) {
        return holds({fmt::format("/proc/{}/root{}", pid, mapping_->path), route}) ||
               holds_open_file(pid, route);
    }

    bool holds_open_file(std::uint32_t pid, Route route) {
        return plain_path(mapping_->path) != mapping_->path && holds({find_open_file(pid, *mapping_), route});
    }

    bool holds(const Candidate& candidate) {
        UniqueFd file = open_regular_file(candidate.path);
        if (!file) {
            return refuse("it could not be opened: " + errno_text(errno));
        }
        const FileStamp stamp = stamp_of(file.get()).value_or(FileStamp{});
        if (candidate.is_running && stamp.inode != mapping_->inode) {
            return false;
        }
        const FileSystem system = file_system_of(file.get(), stamp);
        const bool is_unique = has_unique_inode(system, stamp, *mapping_);
        if (!is_unique && candidate.route == Route::first_try) {
            is_first_try_open_ = true;
            return false;
        }
        // A file that matched once matches again, and asking the kernel is slow.
        const bool is_known =
            !is_unique && candidate.route == Route::process &&
            std::ranges::any_of(earlier_, [&](const auto& image) { return image->info.stamp == stamp; });
        const InodeMatch match =
            is_known ? InodeMatch::same : match_inode(file.get(), system, stamp, *mapping_);
        if (match == InodeMatch::different) {
            return refuse(file_was_replaced);
        }
        const std::size_t head_hash = head_hash_of(file.get());
        if (!is_unique && candidate.route != Route::process &&
            ((match == InodeMatch::same_number && candidate.route == Route::guess) ||
             has_rival(stamp, head_hash))) {
            image_->problem =
                "its process had gone before the file could be told from others with its path and inode "
                "number";
            return false;
        }
        if (system != FileSystem::plain && !is_mount_older(file.get())) {
            is_first_try_open_ = is_first_try_open_ || candidate.route == Route::first_try;
            image_->problem = "its process had gone, and its file system may have been mounted anew since";
            return false;
        }
        if (has_changed(file.get(), stamp, candidate.is_running)) {
            return refuse("it had been changed before it could be opened");
        }
        image_->head_hash = head_hash;
        image_->is_elf = read_at(file.get(), 0, SELFMAG) == ELFMAG;
        image_->file_system = system;
        image_->has_unique_inode = is_unique;
        image_->created = system == FileSystem::overlay ? birth_time_of(file.get()) : 0;
        image_->file = std::move(file);
        image_->info.stamp = stamp;
        image_->problem.clear();
        return true;
    }

    /// Than the mapping. If not, its device number may have been another file system's then.
    [[nodiscard]] bool is_mount_older(int fd) const {
        // What a process maps or runs stays mounted, and so does the recorder's root.
        const auto runs_from_it = [&](std::uint32_t pid) {
            return is_on_same_mount(fd, fmt::format("/proc/{}/exe", pid));
        };
        const bool is_older = is_still_mapped_ || mount_existed_at(fd, mapped_at_) ||
                              is_on_same_mount(fd, "/") ||
                              (!origin_->has_execed_since && runs_from_it(mapping_->task.tid)) ||
                              std::ranges::any_of(origin_->ancestors, [&](const Ancestor& ancestor) {
                                  return ancestor.shares_view && runs_from_it(ancestor.pid);
                              });
        note_mount(fd, is_older ? mapped_at_ : record_clock_now());
        return is_older;
    }

    /// Whether a different program is known to be reported just as this one is.
    [[nodiscard]] bool has_rival(const FileStamp& stamp, std::size_t head_hash) const {
        return std::ranges::any_of(earlier_, [&](const auto& image) {
            const FileStamp& other = image->info.stamp;
            return other.device != stamp.device &&
                   (other.size != stamp.size || other.modified != stamp.modified ||
                    other.changed != stamp.changed || image->head_hash != head_hash);
        });
    }

    [[nodiscard]] bool has_changed(int fd, const FileStamp& stamp, bool is_running) const {
        if (is_jitdump_path(mapping_->path)) {  // It is meant to grow.
            return false;
        }
        // A rename or an unlink moves the change time too. But so does `cp -p`, which moves no other.
        return is_since(stamp.modified, mapped_at_) ||
               (!is_running && !is_unlinked(fd) && is_since(stamp.changed, mapped_at_));
    }

    bool refuse(const std::string& reason) {
        image_->problem = image_->problem.empty() ? reason : image_->problem;
        return false;
    }

    const CodeMapped* mapping_;
    Nanoseconds mapped_at_;
    EarlierImages earlier_;
    TrackedImage* image_;
    const ProcessOrigin* origin_ = nullptr;
    bool is_still_mapped_ = false;
    bool is_first_try_open_ = false;  ///< Its file was neither taken nor refused.
};

}  // namespace

std::string plain_path(std::string_view path) {
    constexpr std::string_view mark = " (deleted)";
    return std::string(path.ends_with(mark) ? path.substr(0, path.size() - mark.size()) : path);
}

void hold_mapped_file(const CodeMapped& mapping, Nanoseconds mapped_at, const ProcessOrigin& origin,
                      EarlierImages earlier, TrackedImage& image) {
    FileFinder(mapping, mapped_at, earlier, image).find(origin);
}

bool has_other_file_in_memory(const CodeMapped& mapping, int memory) {
    constexpr std::size_t header_size = 1024;  // With the program headers and, as a rule, the build ID.
    const std::string stored = read_at(mapping.image->file.get(), 0, header_size);
    const std::uint64_t start = mapping.start.value - mapping.offset.value;
    // lld loads code a page further from the header than it is in the file.
    for (const std::uint64_t address : {start, start - static_cast<std::uint64_t>(getpagesize())}) {
        if (const std::string loaded = read_at(memory, address, stored.size()); loaded.starts_with(ELFMAG)) {
            return loaded != stored;
        }
    }
    return false;
}

void let_go_unless_room(TrackedImage& image, FileNeed need) {
    if (image.file && !may_keep_open(image.file.get(), need)) {
        image.file.reset();
        image.is_let_go = true;
        image.problem = out_of_descriptors;
    }
}

bool hold_again(const Mapping& mapping, TaskRef task) {
    TrackedImage& image = *mapping.image;
    image.is_let_go = false;
    for (const std::string& path :
         {image.info.path, fmt::format("/proc/{}/root{}", task.tid, image.info.path),
          fmt::format("/proc/{}/exe", task.tid),
          fmt::format("/proc/{}/map_files/{:x}-{:x}", task.tid, mapping.start.value, mapping.end.value)}) {
        if (UniqueFd file = open_regular_file(path); stamp_of(file.get()) == image.info.stamp) {
            if (may_keep_open(file.get(), FileNeed::sampled)) {
                image.file = std::move(file);
                image.problem.clear();
            }
            break;
        }
    }
    return static_cast<bool>(image.file);
}

bool serves_mapping(const TrackedImage& image, Nanoseconds mapped_at) {
    return stamp_of(image.file.get()) == image.info.stamp && !is_since(image.info.stamp.changed, mapped_at);
}

std::shared_ptr<TrackedImage> image_as_rewritten(const TrackedImage& image) {
    auto rewritten = std::make_shared<TrackedImage>();
    rewritten->file = open_regular_file(descriptor_path(image.file.get()));
    rewritten->info = {.kind = ImageKind::file,
                       .path = image.info.path,
                       .stamp = stamp_of(rewritten->file.get()).value_or(FileStamp{})};
    rewritten->head_hash = head_hash_of(rewritten->file.get());
    rewritten->file_system = image.file_system;
    rewritten->created = image.created;
    rewritten->mapped_by = image.mapped_by;
    rewritten->problem = rewritten->file ? "" : "it was overwritten while it was mapped";
    let_go_unless_room(*rewritten, FileNeed::sampled);
    return rewritten;
}

bool was_copied_up(const TrackedImage& image) {
    return image.file_system == FileSystem::overlay && birth_time_of(image.file.get()) != image.created;
}

bool is_unchanged(const TrackedImage& image) {
    const FileStamp& then = image.info.stamp;
    const FileStamp now = stamp_of(image.file.get()).value_or(FileStamp{});
    return now.size == then.size && now.modified == then.modified &&
           (now.changed == then.changed || head_hash_of(image.file.get()) == image.head_hash);
}

}  // namespace op
