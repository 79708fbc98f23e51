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

    /// False once the job has been blocked for that long at a stretch.
    bool wait(Nanoseconds timeout) {
        constexpr Nanoseconds interval = 20 * millisecond;
        std::unique_lock lock(mutex_);
        // Intervals are counted, so that time in which the whole process was stopped does not count.
        for (Nanoseconds blocked = 0, cpu_time = 0; blocked < timeout;) {
            if (changed_.wait_for(lock, std::chrono::nanoseconds(interval), [this] { return !is_busy_; })) {
                return true;
            }
            const Nanoseconds before = std::exchange(cpu_time, read_clock(cpu_clock_));
            blocked = cpu_time != before || wants_cpu() ? 0 : blocked + interval;
        }
        return false;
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

bool HostThreads::may_try(CallTarget target) {
    constexpr std::size_t max_hung = 64;
    constexpr std::ptrdiff_t max_hung_on_device = 4;
    std::erase_if(hung_, [](const auto& call) { return !call.second->is_busy(); });
    const auto on_device = std::ranges::count_if(
        hung_, [&](const auto& call) { return target.device != 0 && call.first.device == target.device; });
    if (hung_.size() >= max_hung || on_device >= max_hung_on_device ||
        std::ranges::any_of(hung_, [&](const auto& call) { return call.first == target; })) {
        return false;
    }
    try {
        worker_ = worker_ ? worker_ : Worker::start();
        return true;
    } catch (const std::system_error&) {  // The limit on threads has been reached.
        return false;
    }
}

bool HostThreads::run(CallTarget target, std::function<void()> job, const std::function<bool()>& is_hung) {
    if (may_try(target)) {
        worker_->submit(std::move(job));
        do {
            if (worker_->wait(timeout_ / (hung_.size() + 1))) {
                return true;
            }
        } while (is_hung && !is_hung());
        worker_->retire();
        hung_.emplace_back(target, std::exchange(worker_, nullptr));
    }
    ++failures_;
    return false;
}

}  // namespace op
