#include "daemon/images/file_finder.h"

#include "daemon/images/mount_ages.h"
#include "daemon/system/file_times.h"
#include "daemon/system/proc_scan.h"
#include "daemon/system/task_memory.h"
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

/// Where that process has a file without a name open, such as a memfd.
std::string find_open_file(std::uint32_t pid, const CodeMapped& mapping) {
    constexpr std::size_t max_tried = 1024;
    const std::string directory = fmt::format("/proc/{}/fd", pid);
    const std::vector<std::uint32_t> descriptors = numbered_entries(directory);
    for (std::size_t i = 0; i < std::min(descriptors.size(), max_tried); ++i) {
        std::string path = fmt::format("{}/{}", directory, descriptors[i]);
        if (struct stat status{}; read_link(path) == mapping.path && stat(path.c_str(), &status) == 0 &&
                                  status.st_ino == mapping.inode) {
            return path;
        }
    }
    return {};
}

std::optional<std::string> root_of(std::uint32_t tid) {
    return read_link(fmt::format("/proc/{}/root", tid));
}

bool is_view_gone(const ProcessOrigin& origin, TaskRef task) {
    return origin.has_execed_since || !root_of(task.tid);
}

class FileFinder {
public:
    FileFinder(const FileSearch& search, MappedImage& image)
        : mapping_(&search.mapping),
          mapped_at_(search.mapped_at),
          origin_(&search.origin),
          earlier_(search.earlier),
          image_(&image) {}

    void find() {
        const ProcessOrigin& origin = *origin_;
        const Route own = origin.has_execed_since ? Route::guess : Route::process;
        if (try_path({mapping_->path, Route::first_try}) || try_own_process(own)) {
            return;
        }
        // A view that can still be seen is better evidence than any that it may have come from.
        bool is_gone = is_view_gone(origin, mapping_->task);
        for (const Ancestor& ancestor : origin.ancestors) {
            if (try_view_of(ancestor.pid,
                            is_gone && ancestor.shares_view ? Route::inherited : Route::guess)) {
                return;
            }
            is_gone = is_gone && !(ancestor.shares_view && root_of(ancestor.pid));
        }
        std::ignore = (should_retry_own_path_ && try_path({mapping_->path})) ||
                      std::ranges::any_of(earlier_, [&](const auto& image) {
                          const ImageFile::Handle held = image->file->handle();
                          return held && !image->file->info().has_unique_inode &&
                                 try_path({descriptor_path(held->get())});
                      });
    }

private:
    bool try_own_process(Route route) {
        const std::uint32_t tid = mapping_->task.tid;
        const std::string link = MappingRef{mapping_->task, mapping_->start, mapping_->end}.link();
        is_still_mapped_ = route == Route::process;  // True if either of the next two opens.
        if (try_path({link, route}) || try_path({fmt::format("/proc/{}/exe", tid), route, true})) {
            return true;
        }
        // Only root may open that link, but it tells anyone where the file is now, after renames and
        // chroot().
        const std::optional<std::string> path = read_link(link);
        is_still_mapped_ = is_still_mapped_ && path;
        std::optional<std::string> root = path ? root_of(tid) : std::nullopt;
        if (!path || !root) {
            return try_view_of(tid, route);
        }
        root = root == "/" ? "" : *root;
        const bool is_found =
            path->starts_with(*root + "/")
                ? try_path({fmt::format("/proc/{}/root{}", tid, path->substr(root->size())), route})
                : try_path({*path, shares_our_mounts(tid) ? route : Route::guess});
        return is_found || try_open_file(tid, route) ||
               try_path({fmt::format("/proc/{}/root{}", tid, mapping_->path)});
    }

    bool try_view_of(std::uint32_t pid, Route route) {
        return try_path({fmt::format("/proc/{}/root{}", pid, mapping_->path), route}) ||
               try_open_file(pid, route);
    }

    bool try_open_file(std::uint32_t pid, Route route) {
        return plain_path(mapping_->path) != mapping_->path &&
               try_path({find_open_file(pid, *mapping_), route});
    }

    bool try_path(const Candidate& candidate) {
        const UniqueFd file = open_regular_file(candidate.path);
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
            should_retry_own_path_ = true;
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
        FileInfo info = read_file_info(file.get(), image_->info.path);
        info.has_unique_inode = is_unique;
        if (!is_unique && candidate.route != Route::process &&
            ((match == InodeMatch::same_number && candidate.route == Route::guess) || has_lookalike(info))) {
            image_->problem =
                "its process had gone before the file could be told from others with its path and inode "
                "number";
            return false;
        }
        if (system != FileSystem::plain && !is_mount_older(file.get())) {
            should_retry_own_path_ = should_retry_own_path_ || candidate.route == Route::first_try;
            image_->problem = "its process had gone, and its file system may have been mounted anew since";
            return false;
        }
        if (has_changed(file.get(), info.stamp, candidate.is_running)) {
            return refuse("it had been changed before it could be opened");
        }
        image_->info.stamp = info.stamp;
        image_->info.owner = info.owner;
        image_->file = std::make_shared<ImageFile>(std::move(info), file.get());
        image_->problem.clear();
        return true;
    }

    /// Whether the mount is older than the mapping. If not, its device number may have been another file
    /// system's then.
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
    [[nodiscard]] bool has_lookalike(const FileInfo& info) const {
        const FileStamp& stamp = info.stamp;
        return std::ranges::any_of(earlier_, [&](const auto& image) {
            const FileStamp& other = image->info.stamp;
            return other.device != stamp.device &&
                   (other.size != stamp.size || other.modified != stamp.modified ||
                    other.changed != stamp.changed ||
                    image->file->info().first_page_hash != info.first_page_hash);
        });
    }

    [[nodiscard]] bool has_changed(int fd, const FileStamp& stamp, bool is_running) const {
        if (is_jitdump_path(mapping_->path)) {  // It is meant to grow.
            return false;
        }
        // A rename or an unlink moves the change time too. But so does `cp -p`, which moves no other.
        return is_stamped_after(stamp.modified, mapped_at_) ||
               (!is_running && !is_unlinked(fd) && is_stamped_after(stamp.changed, mapped_at_));
    }

    bool refuse(const std::string& reason) {
        image_->problem = image_->problem.empty() ? reason : image_->problem;
        return false;
    }

    const CodeMapped* mapping_;
    Nanoseconds mapped_at_;
    const ProcessOrigin* origin_;
    std::span<const ImageRef> earlier_;
    MappedImage* image_;
    bool is_still_mapped_ = false;
    bool should_retry_own_path_ = false;  ///< The first try was inconclusive.
};

}  // namespace

MappedImage find_mapped_file(const FileSearch& search) {
    MappedImage image{.info = {.kind = ImageKind::file, .path = plain_path(search.mapping.path)},
                      .mapped_by = search.mapping.task.pid};
    FileFinder(search, image).find();
    if (!image.file && search.origin.awaits_record && is_view_gone(search.origin, search.mapping.task)) {
        image.pending = {search.mapping, search.mapped_at};
    }
    if (const ImageFile::Handle held = image.file ? image.file->handle() : nullptr) {
        // A deleted file may be out of reach by its first sample.
        const bool is_needed_now = is_jitdump_path(image.info.path) || is_unlinked(held->get());
        image.file->release_if_short_of_fds(is_needed_now ? FileNeed::sampled : FileNeed::mapped);
    }
    return image;
}

bool has_other_file_in_memory(const CodeMapped& mapping, ImageFile& file) {
    constexpr std::size_t header_size = 1024;  // With the program headers and, as a rule, the build ID.
    const ImageFile::Handle held = file.handle();
    const std::string stored =
        held ? read_at(open_regular_file(descriptor_path(held->get())).get(), 0, header_size) : "";
    const std::uint64_t start = mapping.start.value - mapping.offset.value;
    // lld loads code a page further from the header than it is in the file.
    for (const std::uint64_t address : {start, start - static_cast<std::uint64_t>(getpagesize())}) {
        if (const std::string loaded = read_task_memory(mapping.task, {address}, stored.size());
            loaded.starts_with(ELFMAG)) {
            return loaded != stored;
        }
    }
    return false;
}

std::optional<ImageRef> find_rewrite(const MappedImage& image) {
    const FileInfo& before = image.file->info();
    const UniqueFd fd = image.file->open();
    if (!fd) {
        return std::nullopt;
    }
    // An overlay copies a file before it is written to, and mappings keep the original.
    if (image.file->is_unchanged(fd.get()) ||
        (before.file_system == FileSystem::overlay && birth_time_of(fd.get()) != before.birth_time)) {
        return ImageRef{};
    }
    const auto file = std::make_shared<ImageFile>(read_file_info(fd.get(), before.path), fd.get());
    file->release_if_short_of_fds(FileNeed::sampled);
    return share_image({.info = {.kind = ImageKind::file,
                                 .path = before.path,
                                 .stamp = file->info().stamp,
                                 .owner = file->info().owner},
                        .file = file,
                        .mapped_by = image.mapped_by});
}

bool is_stamped_after(Nanoseconds file_time, Nanoseconds time) {
    // A time in the future is another machine's clock, or was set by hand, and proves nothing.
    return record_time_of(file_time).value_or(0) > static_cast<SignedTime>(time);
}

}  // namespace op
