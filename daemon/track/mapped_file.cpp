#include "daemon/track/mapped_file.h"

#include "daemon/track/jit_files.h"
#include "daemon/track/proc_scan.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"

#include <elf.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include <algorithm>
#include <tuple>

namespace op {
namespace {

struct Candidate {
    std::string path;
    bool is_running = false;  ///< The process's executable, which the kernel lets nobody write to.
};

std::size_t head_hash_of(int fd) {
    return std::hash<std::string>{}(read_at(fd, 0, 4096));
}

/// A time that is still to come is another machine's clock, or was set by hand, and proves nothing.
bool is_since(Nanoseconds file_time, Nanoseconds mapped_at) {
    return record_time_of(file_time).value_or(0) > static_cast<SignedTime>(mapped_at);
}

bool is_mapped_inode(int fd, const FileStamp& stamp, const CodeMapped& mapping) {
    if (stamp.inode != mapping.inode) {
        return false;
    }
    if (stamp.device != mapping.device) {
        // These two give stat() another device than the one that mappings are reported with.
        struct statfs system{};
        return fstatfs(fd, &system) == 0 &&
               (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
    }
    long generation = 0;
    return mapping.generation == 0 || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
           static_cast<std::uint32_t>(generation) == static_cast<std::uint32_t>(mapping.generation);
}

/// Empty if the file is the right one, else what is wrong with it.
std::string objection_to(int fd, const FileStamp& stamp, const CodeMapped& mapping, Nanoseconds mapped_at,
                         bool is_running) {
    if (!is_mapped_inode(fd, stamp, mapping)) {
        return "another file had taken its place before it could be opened";
    }
    if (is_jitdump_path(mapping.path)) {  // It is meant to grow.
        return {};
    }
    // A rename or an unlink moves the change time too. But so does `cp -p`, which moves no other.
    if (is_since(stamp.modified, mapped_at) ||
        (!is_running && !is_unlinked(fd) && is_since(stamp.changed, mapped_at))) {
        return "it had been changed before it could be opened";
    }
    return {};
}

bool try_candidate(const Candidate& candidate, const CodeMapped& mapping, Nanoseconds mapped_at,
                   TrackedImage& image) {
    UniqueFd file = open_regular_file(candidate.path);
    const int reason = errno;
    const FileStamp stamp = stamp_of(file.get()).value_or(FileStamp{});
    const std::string objection =
        file ? objection_to(file.get(), stamp, mapping, mapped_at, candidate.is_running)
             : "it could not be opened: " + errno_text(reason);
    if (!objection.empty()) {
        image.problem = image.problem.empty() ? objection : image.problem;
        return false;
    }
    image.head_hash = head_hash_of(file.get());
    image.is_elf = read_at(file.get(), 0, SELFMAG) == ELFMAG;
    image.file = std::move(file);
    image.info.stamp = stamp;
    image.problem.clear();
    return true;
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

}  // namespace

std::string plain_path(std::string_view path) {
    constexpr std::string_view mark = " (deleted)";
    return std::string(path.ends_with(mark) ? path.substr(0, path.size() - mark.size()) : path);
}

void hold_mapped_file(const CodeMapped& mapping, Nanoseconds mapped_at,
                      const std::vector<std::uint32_t>& forebears, TrackedImage& image) {
    const auto holds = [&](const Candidate& candidate) {
        return try_candidate(candidate, mapping, mapped_at, image);
    };
    const auto holds_through = [&](std::uint32_t pid) {
        const bool is_deleted = plain_path(mapping.path) != mapping.path;
        return holds({fmt::format("/proc/{}/root{}", pid, mapping.path)}) ||
               (is_deleted && holds({find_open_file(pid, mapping)}));
    };
    const std::string task = fmt::format("/proc/{}", mapping.task.tid);
    std::ignore =
        holds({mapping.path}) ||
        holds({fmt::format("{}/map_files/{:x}-{:x}", task, mapping.start.value, mapping.end.value)}) ||
        holds({task + "/exe", true}) || holds_through(mapping.task.tid) ||
        std::ranges::any_of(forebears, holds_through);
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
    rewritten->mapped_by = image.mapped_by;
    rewritten->problem = rewritten->file ? "" : "it was overwritten while it was mapped";
    let_go_unless_room(*rewritten, FileNeed::sampled);
    return rewritten;
}

bool is_unchanged(const TrackedImage& image) {
    const FileStamp& then = image.info.stamp;
    const FileStamp now = stamp_of(image.file.get()).value_or(FileStamp{});
    return now.size == then.size && now.modified == then.modified &&
           (now.changed == then.changed || head_hash_of(image.file.get()) == image.head_hash);
}

}  // namespace op
