#include "daemon/service/daemon_log.h"

#include "libop/base/error.h"
#include "libop/base/file_stamp.h"

#include <fcntl.h>

#include <cstdio>

namespace op {
namespace {

constexpr const char* log_name = "oprofiled.log";
constexpr const char* rotated_name = "oprofiled.log.1";
constexpr int log_flags = O_WRONLY | O_CREAT | O_APPEND;

}  // namespace

DaemonLog::DaemonLog(Directory sessions, std::uint64_t max_size)
    : sessions_(std::move(sessions)),
      max_size_(max_size / 64),
      file_(sessions_.open_file(log_name, log_flags)) {}

void DaemonLog::rotate_if_full() {
    if (max_size_ == 0 || stamp_of(fd()).value_or(FileStamp{}).size <= max_size_) {
        return;
    }
    // This fails if someone has moved or removed the log. A new one is needed then too.
    renameat(sessions_.fd(), log_name, sessions_.fd(), rotated_name);
    try {
        file_ = sessions_.open_file(log_name, log_flags);
    } catch (const Error&) {
        return;  // Keep the old file until the next try.
    }
    dup2(fd(), STDOUT_FILENO);
    dup2(fd(), STDERR_FILENO);
}

}  // namespace op
