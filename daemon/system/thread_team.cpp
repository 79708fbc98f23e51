#include "daemon/system/thread_team.h"

#include <pthread.h>

#include <system_error>

namespace op {

ThreadTeam::ThreadTeam(unsigned helpers, const char* name) {
    while (helpers_.size() < helpers) {
        try {
            helpers_.emplace_back([this](const std::stop_token& stop) { help(stop); });
        } catch (const std::system_error&) {
            break;
        }
        pthread_setname_np(helpers_.back().native_handle(), name);
    }
}

void ThreadTeam::take_jobs() {
    for (std::size_t number = next_++; number < count_; number = next_++) {
        (*job_)(number);
    }
}

void ThreadTeam::help(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return next_ < count_; })) {
        ++helping_;
        lock.unlock();
        take_jobs();
        lock.lock();
        if (--helping_ == 0) {
            changed_.notify_all();
        }
    }
}

void ThreadTeam::for_each(std::size_t count, const std::function<void(std::size_t)>& job) {
    std::unique_lock lock(mutex_);
    job_ = &job;
    count_ = count;
    next_ = 0;
    lock.unlock();
    changed_.notify_all();
    take_jobs();
    lock.lock();
    changed_.wait(lock, [this] { return helping_ == 0; });
}

}  // namespace op
