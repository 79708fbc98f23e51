// Releases the files of a mount that nothing but the recorder keeps busy, so that it can be unmounted.
//
// The kernel does not report munmap. But a mount is busy anyway while any process maps a file on it, so one
// such mapping for each mount is all that has to be checked.
#pragma once

#include "daemon/images/image_file.h"
#include "daemon/system/host_threads.h"

#include <map>

namespace op {

class IdleMounts {
public:
    explicit IdleMounts(HostThreads& threads);

    void add(const std::shared_ptr<ImageFile>& file) { files_.push_back(file); }

    /// Whether there are any.
    [[nodiscard]] bool find_idle();
    /// Those that were found, but for files that have been used since.
    void release_idle();

private:
    HostThreads* threads_;
    std::vector<std::uint64_t> own_mounts_;  ///< The recorder keeps these busy whatever it does.
    std::vector<std::weak_ptr<ImageFile>> files_;
    std::map<std::uint64_t, FileUser> last_users_;  ///< By mount: the one that was found last time.
    std::vector<std::weak_ptr<ImageFile>> idle_files_;
    Nanoseconds checked_at_ = 0;
};

}  // namespace op
