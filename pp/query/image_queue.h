// Opens a report's images on several threads, and hands them over in order.
//
// Checking a copy's hash, sorting symbols and expanding debug data are most of a report's time, and no image
// needs another. libelf and libdw allow it as long as each handle is with one thread at a time.
#pragma once

#include "pp/query/image_names.h"

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace op {

class ImageQueue {
public:
    using Opener = std::function<std::unique_ptr<ImageNames>()>;

    /// Each is called at most once, on any thread.
    explicit ImageQueue(std::vector<Opener> openers);
    ImageQueue(const ImageQueue&) = delete;
    ImageQueue& operator=(const ImageQueue&) = delete;
    ~ImageQueue();

    /// What the next opener returns or throws. Rather than wait for it, this opens later images.
    [[nodiscard]] std::unique_ptr<ImageNames> take();

private:
    [[nodiscard]] bool may_open_another() const;
    void open_another(std::unique_lock<std::mutex>& lock);
    void work();

    std::vector<std::packaged_task<std::unique_ptr<ImageNames>()>> tasks_;
    std::vector<std::future<std::unique_ptr<ImageNames>>> results_;
    std::size_t most_held_;
    std::mutex mutex_;
    std::condition_variable room_;
    std::size_t started_ = 0;
    std::size_t taken_ = 0;
    std::vector<std::jthread> workers_;  // Last, so that they end first.
};

}  // namespace op
