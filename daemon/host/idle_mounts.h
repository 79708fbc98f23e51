// Releases the files of a mount that nothing but the recorder keeps busy, so that it can be unmounted.
//
// The kernel does not report munmap. But a mount is busy anyway while any process maps a file on it, so one
// such mapping for each mount is all that has to be checked.
#pragma once

#include "daemon/images/image_file.h"
#include "daemon/system/host_threads.h"

#include <map>

namespace op {

/// Calls its argument for each mapping of a file that the records have reported, and may still be there.
using ForEachMapping = std::function<void(const std::function<void(const ImageFile&, const MappingRef&)>&)>;

class IdleMounts {
public:
    explicit IdleMounts(HostThreads& threads);

    void add(const std::shared_ptr<ImageFile>& file);

    /// Finds the files on mounts that no process uses. True if there are any.
    [[nodiscard]] bool find_idle(const ForEachMapping& for_each_mapping);
    /// Releases those files, except any that have been used since.
    void release_idle();

private:
    /// If the mount is in `idle_` and `mapping` keeps it busy, moves it to `mappings_`.
    void check_use(const MappingRef& mapping, std::uint64_t mount);

    HostThreads* threads_;
    std::vector<std::uint64_t> own_mounts_;  ///< The recorder keeps these busy whatever it does.
    std::vector<std::weak_ptr<ImageFile>> files_;
    std::map<std::uint64_t, MappingRef> mappings_;  ///< By mount: one mapping that keeps it busy.
    std::map<std::uint64_t, std::vector<std::weak_ptr<ImageFile>>> idle_;
    Nanoseconds checked_at_ = 0;
};

}  // namespace op
