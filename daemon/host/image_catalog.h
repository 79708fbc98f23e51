// Finds the image behind each new mapping, sharing one among all that map the same file.
#pragma once

#include "daemon/host/idle_mounts.h"
#include "daemon/images/mapping_set.h"
#include "daemon/images/process_origins.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/lasting_memory.h"

#include <map>
#include <tuple>

namespace op {

/// See Host::note_changes(), open_mapping() and open_mappings().
class ImageCatalog {
public:
    ImageCatalog(HostThreads& threads, IdleMounts& mounts);

    void note_changes(std::span<const Change> changes);
    [[nodiscard]] Mapping open(const MappingReport& report);
    [[nodiscard]] std::vector<Mapping> open_all(const ProcessSnapshot& process, bool lazily);

    /// Drops the entries of files that nothing maps any more.
    void tidy();

private:
    /// A mapping's inode, device and path, and then the device of the file that was found for it.
    using FileKey = std::tuple<std::uint64_t, std::uint64_t, std::pmr::string, std::uint64_t>;

    /// Those whose keys differ from `key` only in the last part.
    [[nodiscard]] std::vector<ImageRef> earlier_images(const FileKey& key) const;
    /// These two give null if the file system does not answer.
    ImageRef file_image(const CodeMapped& mapped, Nanoseconds time);
    ImageRef listed_file_image(const CodeMapped& mapped, Nanoseconds time);
    ImageRef vdso_image(const CodeMapped& mapped);
    std::shared_ptr<const JitProcess> jit_process_of(std::uint32_t pid);
    void watch_mounts();

    HostThreads* threads_;
    IdleMounts* mounts_;
    std::pmr::map<FileKey, std::weak_ptr<const MappedImage>> files_{lasting_memory()};
    std::map<bool, ImageRef> vdsos_;  ///< By whether it is the 64-bit one.
    std::map<std::uint32_t, std::weak_ptr<const JitProcess>> jit_processes_;
    ProcessOrigins origins_;
};

}  // namespace op
