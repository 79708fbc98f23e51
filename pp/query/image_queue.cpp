#include "pp/query/image_queue.h"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t most_threads = 4;

/// An open image holds its debug data and several descriptors, for want of which it would have no names.
std::size_t images_to_hold() {
    constexpr rlim_t descriptors_for_each = 16;
    rlimit descriptors{};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return std::clamp<std::size_t>(descriptors.rlim_cur / descriptors_for_each, 1, 2 * most_threads);
}

std::size_t usable_cpus() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                                               : std::thread::hardware_concurrency();
}

/// One image's tables take much the same room as the last one's, and fresh pages cost more than filling them.
void reuse_freed_memory() {
    constexpr int largest_from_heap = 32 << 20;  // The most that glibc allows.
    mallopt(M_MMAP_THRESHOLD, largest_from_heap);
    mallopt(M_TRIM_THRESHOLD, 2 * largest_from_heap);
}

}  // namespace

ImageQueue::ImageQueue(std::vector<Opener> openers) : most_held_(images_to_hold()) {
    reuse_freed_memory();
    for (Opener& opener : openers) {
        results_.push_back(tasks_.emplace_back(std::move(opener)).get_future());
    }
    const std::size_t threads = std::min({usable_cpus(), most_threads, tasks_.size()});
    try {
        while (workers_.size() + 1 < threads) {
            workers_.emplace_back([this] { work(); });
        }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): take() needs no other thread.
    }
}

ImageQueue::~ImageQueue() {
    const std::scoped_lock lock(mutex_);
    started_ = tasks_.size();
    room_.notify_all();
}

std::unique_ptr<ImageNames> ImageQueue::take() {
    std::unique_lock lock(mutex_);
    auto& result = results_.at(taken_);
    while (may_open_another() && result.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        open_another(lock);
    }
    ++taken_;
    lock.unlock();
    room_.notify_one();
    return result.get();
}

bool ImageQueue::may_open_another() const {
    return started_ < std::min(tasks_.size(), taken_ + most_held_);
}

void ImageQueue::open_another(std::unique_lock<std::mutex>& lock) {
    auto task = std::move(tasks_[started_++]);
    lock.unlock();
    task();
    lock.lock();
}

void ImageQueue::work() {
    std::unique_lock lock(mutex_);
    while (started_ < tasks_.size()) {
        if (may_open_another()) {
            open_another(lock);
        } else {
            room_.wait(lock);
        }
    }
}

}  // namespace op
