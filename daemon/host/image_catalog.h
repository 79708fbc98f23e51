// Finds the image behind each new mapping, sharing one among all that map the same file.
#pragma once

#include "daemon/images/image.h"
#include "daemon/images/process_origins.h"
#include "daemon/records/records.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/lasting_memory.h"

#include <map>
#include <tuple>

namespace op {

[[nodiscard]] std::shared_ptr<TrackedImage> anonymous_image(const CodeMapped& mapping,
                                                            const std::string& name = "anon");

class ImageCatalog {
public:
    ImageCatalog();

    /// Sets `mapping.image`, and makes its offset count within that image. `time` is the record's.
    void attach_image(CodeMapped& mapping, Nanoseconds time);

    /// attach_image() for each mapping of a process that was running already.
    void attach_images(ProcessSnapshot& process);

    /// Call it before their mappings are attached. A file that a short-lived process mapped can often still
    /// be reached through its creator.
    void note_processes(std::span<const Change> changes);

    /// Drops the entries of files that nothing maps any more.
    void tidy();

private:
    std::shared_ptr<TrackedImage> file_image(const CodeMapped& mapping, Nanoseconds time);
    std::shared_ptr<TrackedImage> vdso_image(const CodeMapped& mapping);

    std::shared_ptr<const JitHome> jit_home_of(std::uint32_t pid);

    /// A mapping's inode, device and path, and then the device of the file that was found for it.
    using FileKey = std::tuple<std::uint64_t, std::uint64_t, std::pmr::string, std::uint64_t>;
    /// Those whose keys differ from `key` only in the last part.
    [[nodiscard]] std::vector<std::shared_ptr<TrackedImage>> earlier_images(const FileKey& key) const;

    std::pmr::map<FileKey, std::weak_ptr<TrackedImage>> files_{lasting_memory()};
    std::map<bool, std::shared_ptr<TrackedImage>> vdsos_;  // By whether it is the 64-bit one.
    std::map<std::uint32_t, std::weak_ptr<const JitHome>> jit_homes_;
    ProcessOrigins origins_;
};

}  // namespace op
