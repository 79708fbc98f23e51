// Puts one image in the image store: a copy of its file, or else a table of its functions.
#pragma once

#include "daemon/images/image.h"
#include "daemon/keeper/keep_options.h"
#include "libop/images/image_store.h"

#include <atomic>

namespace op {

struct KeptImage : ImageContent {
    bool may_be_retried = false;  ///< A write failed, which a later one may not.
    bool should_release = false;  ///< Holding the file open for a retry would waste scarce disk space.
};

/// Whatever goes wrong is in the result's `problem`. What `done` has, from an attempt that ran out of room,
/// is not done again. `is_storing` is true during each call to `store`. It may hang on the file system.
[[nodiscard]] KeptImage keep_image(const MappedImage& image, const ImageSink& store,
                                   const KeepOptions& options, const ImageContent& done,
                                   std::atomic<bool>& is_storing);

}  // namespace op
