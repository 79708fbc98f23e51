// Copies sampled images into the image store on a thread of its own, so that reports never depend on
// what later becomes of the files.
#pragma once

#include "daemon/keeper/keep_image.h"
#include "daemon/system/host_threads.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

namespace op {

struct KeepRequest {
    ImageId id{};
    ImageRef image;
    ImageFile::Handle handle;  ///< Keeps the file within reach meanwhile.
    bool is_urgent = false;    ///< If the file were deleted, its space would be missed until it is copied.
};

class ImageKeeper {
public:
    ImageKeeper(std::shared_ptr<const ImageSink> store, KeepOptions options);

    [[nodiscard]] const ImageSink& store() const { return *store_; }

    void add(KeepRequest request);
    [[nodiscard]] bool becomes_idle_within(Nanoseconds time);
    void wait_until_idle();
    [[nodiscard]] std::vector<ImageContent> take_results();
    /// True at growing intervals after a failure, and as soon as the disk has room again. For one thread.
    [[nodiscard]] bool is_time_to_retry(bool disk_has_room);

    /// Adds the last few requests whose writes failed again, as their programs may have ended. False if there
    /// are none.
    bool retry_failed();
    /// Returns warnings of what was not kept.
    std::vector<std::string> forget_failed();

    /// Starts noting which stored files are used, beginning with the results that have not been taken yet.
    void watch_use();
    /// Ends that watch, and calls `remove` for those of `names` that it has not seen. For any thread.
    void remove_unused(const std::vector<std::string>& names,
                       const std::function<void(const std::string&)>& remove);

private:
    struct Attempt {
        std::weak_ptr<const MappedImage> image;
        KeptImage content;
    };

    KeptImage keep(const KeepRequest& request);
    KeptImage keep_unless_hung(const ImageRef& image, const ImageContent& done);
    void run(const std::stop_token& stop);
    void note_failure(const KeepRequest& request, const KeptImage& content);
    void note_use(const ImageContent& content);

    std::shared_ptr<const ImageSink> store_;
    KeepOptions options_;
    std::mutex store_mutex_;  ///< Held while an image is being kept. Lock it before mutex_.
    std::mutex mutex_;
    std::condition_variable_any changed_;
    /// Small ones first: they are the ones being rebuilt.
    std::multimap<std::uint64_t, KeepRequest> by_size_;
    bool busy_ = false;
    std::vector<ImageContent> results_;
    std::deque<KeepRequest> failed_;
    std::map<std::string, bool> unkept_;  ///< By path: whether it has its function table.
    std::optional<std::set<std::string>> used_;
    std::atomic<bool> has_failed_ = false;
    std::optional<Nanoseconds> next_retry_;
    Nanoseconds retry_wait_ = second;

    // For its own thread alone.
    HostThreads threads_;
    HostThreads probe_threads_;
    std::map<std::uint64_t, Attempt>
        history_;  ///< By identity. Spares hashing an image that is described again.
    std::size_t next_history_sweep_ = 0;

    std::jthread thread_;
};

}  // namespace op
