// Puts one image in the image store: a copy of its file, or else a table of its functions.
#pragma once

#include "daemon/images/image.h"
#include "daemon/keeper/keep_options.h"
#include "libop/images/image_store.h"

#include <mutex>

namespace op {

/// Locked during each write to the store, so that a job is never given up in the middle of one.
struct StoreGate {
    std::mutex mutex;
    bool is_closed = false;  ///< The job has been given up, and must write no more.

    /// Throws if it is closed.
    [[nodiscard]] std::unique_lock<std::mutex> enter();
};

struct KeptImage : ImageContent {
    bool may_be_retried = false;  ///< A write failed, or the file was out of reach.
    bool lacked_room = false;
    bool should_release = false;  ///< Holding the file open for a retry would waste scarce disk space.
};

/// Whatever goes wrong is in the result's `problem`. What `done` has, from an attempt that ran out of room,
/// is not done again. It may hang on the file system.
[[nodiscard]] KeptImage keep_image(const MappedImage& image, const ImageSink& store,
                                   const KeepOptions& options, const ImageContent& done, StoreGate& gate);

}  // namespace op
