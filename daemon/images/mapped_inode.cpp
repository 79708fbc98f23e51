#include "daemon/images/mapped_inode.h"

#include "daemon/perf/ring_reader.h"
#include "daemon/records/record_cursor.h"
#include "daemon/system/mapped_memory.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"
#include "libop/events/machine.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace op {
namespace {

/// A file's first page, mapped as data and never touched.
MappedMemory map_on_trial(int fd) {
    return {fd, 1, 0, PROT_READ, MAP_PRIVATE};
}

RuntimeAddress start_of(const MappedMemory& memory) {
    return {reinterpret_cast<std::uintptr_t>(memory.bytes().data())};
}

std::optional<CodeMapped> as_proc_reports(int fd) {
    const MappedMemory trial = map_on_trial(fd);
    return trial ? find_in_maps(read_file("/proc/self/maps").value_or(""), start_of(trial)) : std::nullopt;
}

CodeMapped decode_mmap2(RecordCursor fields) {
    CodeMapped mapped{.task = fields.take<TaskRef>(), .start = fields.take<RuntimeAddress>()};
    fields.take_bytes(2 * sizeof(std::uint64_t));  // The length and the offset.
    const auto major_number = fields.take<std::uint32_t>();
    mapped.device = makedev(major_number, fields.take<std::uint32_t>());
    mapped.inode = fields.take<std::uint64_t>();
    mapped.generation = fields.take<std::uint64_t>();
    return mapped;
}

/// An event that reports the mappings of the thread that made it, and is off between uses.
class MappingProbe {
public:
    MappingProbe() {
        perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
        attributes.disabled = 1;
        attributes.exclude_kernel = 1;
        attributes.mmap_data = 1;
        attributes.mmap2 = 1;
        event_ = open_perf_event(attributes, 0, -1);
        ring_ = MappedMemory(event_.get(), page_size_ + data_size_);
    }

    std::optional<CodeMapped> report(int fd) {
        if (!ring_) {
            return std::nullopt;
        }
        ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0);
        const MappedMemory trial = map_on_trial(fd);
        ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0);

        auto& control = *reinterpret_cast<perf_event_mmap_page*>(ring_.bytes().data());
        RingReader<perf_event_header> reader(&control.data_head, &control.data_tail,
                                             {&ring_.bytes()[page_size_], data_size_});
        std::optional<CodeMapped> found;
        reader.drain([&](const perf_event_header& header, std::string_view record) {
            const CodeMapped mapped = decode_mmap2(RecordCursor(record.substr(sizeof header)));
            if (header.type == PERF_RECORD_MMAP2 && mapped.start == start_of(trial)) {
                found = mapped;
            }
        });
        return found;
    }

private:
    std::size_t page_size_ = static_cast<std::size_t>(getpagesize());
    std::size_t data_size_ = 2 * page_size_;  // A record may hold a path of 4 KiB.
    UniqueFd event_;
    MappedMemory ring_;
};

std::optional<CodeMapped> as_perf_reports(int fd) {
    thread_local MappingProbe probe;  // Opening a task's event can wait for an RCU grace period.
    return probe.report(fd);
}

bool is_same_generation(std::uint64_t generation, const CodeMapped& mapping) {
    return mapping.generation == 0 ||
           static_cast<std::uint32_t>(generation) == static_cast<std::uint32_t>(mapping.generation);
}

bool has_generation(int fd, const CodeMapped& mapping) {
    long generation = 0;
    return mapping.generation == 0 || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
           is_same_generation(static_cast<std::uint64_t>(generation), mapping);
}

/// Empty if the kernel could not be asked.
std::optional<bool> is_reported_alike(int fd, const CodeMapped& mapping) {
    const auto is_alike = [&](const CodeMapped& ours) {
        return ours.device == mapping.device && ours.inode == mapping.inode;
    };
    if (const std::optional<CodeMapped> ours = as_proc_reports(fd); ours && is_alike(*ours)) {
        return true;
    }
    const std::optional<CodeMapped> ours = as_perf_reports(fd);
    return ours ? std::optional(is_alike(*ours) && is_same_generation(ours->generation, mapping))
                : std::nullopt;
}

}  // namespace

FileSystem file_system_of(int fd, const FileStamp& stamp) {
    struct statfs system{};
    if (major(stamp.device) != 0 || fstatfs(fd, &system) != 0) {
        return FileSystem::plain;
    }
    if (system.f_type == OVERLAYFS_SUPER_MAGIC) {
        return FileSystem::overlay;
    }
    return system.f_type == BTRFS_SUPER_MAGIC ? FileSystem::btrfs : FileSystem::plain;
}

bool has_unique_inode(FileSystem system, const FileStamp& stamp, const CodeMapped& mapping) {
    return system == FileSystem::plain || (stamp.device == mapping.device && stamp.inode == mapping.inode);
}

InodeMatch match_inode(int fd, FileSystem system, const FileStamp& stamp, const CodeMapped& mapping) {
    const bool has_number = stamp.inode == mapping.inode && has_generation(fd, mapping);
    if (has_unique_inode(system, stamp, mapping)) {
        return has_number && stamp.device == mapping.device ? InodeMatch::same : InodeMatch::different;
    }
    if (system == FileSystem::btrfs) {
        return has_number && is_reported_alike(fd, mapping).value_or(true) ? InodeMatch::same_number
                                                                           : InodeMatch::different;
    }
    // A file that was copied up keeps its old number for stat() alone.
    if (const std::optional<bool> is_alike = is_reported_alike(fd, mapping)) {
        return *is_alike ? InodeMatch::same : InodeMatch::different;
    }
    return has_number ? InodeMatch::same_number : InodeMatch::different;
}

}  // namespace op
