#include "daemon/system/host_threads.h"

#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <thread>

namespace op {

class HostThreads::Worker {
public:
    static std::shared_ptr<Worker> start() {
        auto worker = std::make_shared<Worker>();
        std::thread thread([worker] { worker->serve(); });
        pthread_getcpuclockid(thread.native_handle(), &worker->cpu_clock_);
        thread.detach();
        return worker;
    }

    void submit(std::function<void()> job) {
        std::unique_lock lock(mutex_);
        job_ = std::move(job);
        is_busy_ = true;
        lock.unlock();
        changed_.notify_all();
    }

    /// False if it is given up.
    bool wait(Nanoseconds timeout, const GiveUp& give_up) {
        // Intervals are counted, so that time in which the whole process was stopped does not count.
        constexpr Nanoseconds interval = 20 * millisecond;
        for (Nanoseconds stretch = 0, total = 0, cpu_time = 0;;) {
            if (std::unique_lock lock(mutex_);
                changed_.wait_for(lock, std::chrono::nanoseconds(interval), [this] { return !is_busy_; })) {
                return true;
            }
            const Nanoseconds before = std::exchange(cpu_time, read_clock(cpu_clock_));
            stretch = cpu_time != before || wants_cpu() ? 0 : stretch + interval;
            total += stretch != 0 ? interval : 0;
            if (stretch != 0 && (stretch >= timeout || total >= 4 * timeout) &&
                (!give_up || give_up(stretch))) {
                return !is_busy_;
            }
        }
    }

    [[nodiscard]] bool is_busy() const { return is_busy_; }

    /// The thread ends when its job does.
    void retire() {
        const std::scoped_lock lock(mutex_);
        is_retired_ = true;
        changed_.notify_all();
    }

private:
    void serve() {
        tid_ = gettid();
        for (;;) {
            std::unique_lock lock(mutex_);
            changed_.wait(lock, [this] { return is_busy_ || is_retired_; });
            if (!is_busy_) {
                return;
            }
            lock.unlock();
            std::exchange(job_, {})();
            lock.lock();
            is_busy_ = false;
            lock.unlock();
            changed_.notify_all();
        }
    }

    [[nodiscard]] bool wants_cpu() const {
        const std::string stat = read_file(fmt::format("/proc/self/task/{}/stat", tid_.load())).value_or("");
        return tid_ == 0 || parse_task_stat(stat).value_or(TaskStat{}).runnable;
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::function<void()> job_;
    std::atomic<bool> is_busy_ = false;
    bool is_retired_ = false;
    std::atomic<pid_t> tid_ = 0;
    clockid_t cpu_clock_{};
};

HostThreads::HostThreads(Nanoseconds timeout) : timeout_(timeout), worker_(Worker::start()) {}

HostThreads::~HostThreads() {
    if (worker_) {
        worker_->retire();
    }
}

bool HostThreads::is_hung(CallTarget target) const {
    return std::ranges::any_of(
        hung_, [&](const auto& call) { return call.first == target && call.second->is_busy(); });
}

bool HostThreads::may_try(CallTarget target) {
    std::erase_if(hung_, [](const auto& call) { return !call.second->is_busy(); });
    // Processes count as device 0. Hung ones must not shut out files, nor one file system the others.
    const auto on_device =
        std::ranges::count_if(hung_, [&](const auto& call) { return call.first.device == target.device; });
    if (hung_.size() >= 128 || on_device >= (target.device == 0 ? 32 : 4) || is_hung(target)) {
        return false;
    }
    try {
        worker_ = worker_ ? worker_ : Worker::start();
        return true;
    } catch (const std::system_error&) {  // The limit on threads has been reached.
        return false;
    }
}

bool HostThreads::run(CallTarget target, std::function<void()> job, const GiveUp& give_up) {
    if (may_try(target)) {
        worker_->submit(std::move(job));
        if (worker_->wait(timeout_ / (hung_.size() + 1), give_up)) {
            return true;
        }
        worker_->retire();
        hung_.emplace_back(target, std::exchange(worker_, nullptr));
    }
    ++failures_;
    return false;
}

}  // namespace op
