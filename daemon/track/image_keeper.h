// Copies sampled images into the image store on a thread of its own, so that reports never depend on
// what later becomes of the files.
#pragma once

#include "daemon/track/keep_options.h"
#include "daemon/track/tracked_image.h"
#include "libop/store/image_store.h"

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

namespace op {

struct KeepRequest {
    ImageId id{};
    std::shared_ptr<const TrackedImage> image;
};

/// The work for one image. Whatever goes wrong is told in the result's `problem`.
[[nodiscard]] ImageContent keep_image(const KeepRequest& request, const ImageStore& store,
                                      const KeepOptions& options);

class ImageKeeper {
public:
    ImageKeeper(ImageStore store, KeepOptions options);

    [[nodiscard]] const ImageStore& store() const { return store_; }

    void add(KeepRequest request);
    [[nodiscard]] bool becomes_idle_within(Nanoseconds time);
    void wait_until_idle();
    [[nodiscard]] std::vector<ImageContent> take_results();

private:
    void run(const std::stop_token& stop);

    ImageStore store_;
    KeepOptions options_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::multimap<std::uint64_t, KeepRequest>
        by_size_;  ///< Small ones first: they are the ones being rebuilt.
    bool busy_ = false;
    std::vector<ImageContent> results_;
    std::jthread thread_;
};

}  // namespace op
