// Finds the image behind each new mapping, sharing one among all that map the same file.
#pragma once

#include "daemon/capture/records.h"
#include "daemon/track/tracked_image.h"

#include <map>
#include <tuple>

namespace op {

class ImageCatalog {
public:
    ImageCatalog();

    /// Sets `mapping.image`, and makes its offset count within that image. `time` is the record's.
    void attach_image(CodeMapped& mapping, Nanoseconds time);

    /// Drops the entries of files that nothing maps any more.
    void tidy();

private:
    std::shared_ptr<TrackedImage> file_image(const CodeMapped& mapping, Nanoseconds time);
    std::shared_ptr<TrackedImage> vdso_image(const CodeMapped& mapping);

    using FileKey = std::tuple<std::uint64_t, std::uint64_t, std::string>;  // Inode, device, path.
    std::map<FileKey, std::weak_ptr<TrackedImage>> files_;
    std::map<bool, std::shared_ptr<TrackedImage>> vdsos_;  // By whether it is the 64-bit one.
    int highest_descriptor_;  ///< Those above it are left for writing the session.
};

}  // namespace op
