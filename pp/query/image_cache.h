// Keeps images open between queries, with the symbols and debug data that have been read from them.
#pragma once

#include "pp/query/image_names.h"

#include <list>
#include <map>

namespace op {

class ImageCache {
public:
    /// It keeps fewer than `max_images` if the process has few fds to spare.
    ImageCache(std::size_t max_images, Announce announce_download);

    /// Chooses which of one query's images to keep: the first that fit. The choice is made up front because
    /// a query that visits more images than fit would evict each just before the next query needs it.
    void reserve(const Session& session, std::span<const ImageId> most_wanted_first);

    /// Several threads may open different images at once. Ask the result only about `offsets`, which are
    /// sorted, if the image is a kernel's.
    [[nodiscard]] std::shared_ptr<ImageNames> open(const Image& image, std::span<const FileOffset> offsets);

    /// Closes the images whose files have been overwritten. Files are read lazily, so names could be wrong.
    void drop_changed();

    [[nodiscard]] const Announce& announce_download() const { return announce_download_; }

private:
    struct KeptImage {
        Image image;  ///< A copy, since `names` refers to it and outlives the query's session.
        std::shared_ptr<ImageNames> names;
        Nanoseconds modified = 0;  ///< Its file's time when it was opened.
    };

    std::size_t max_images_;
    Announce announce_download_;
    std::list<KeptImage> kept_;               ///< Most recently wanted first.
    std::map<ImageId, KeptImage*> reserved_;  ///< By the current query's ids.
};

}  // namespace op
