#include "libop/base/notice_log.h"

#include <atomic>
#include <mutex>

namespace op {
namespace {

struct NoticeLog {
    std::atomic<bool> is_on = false;
    std::mutex mutex;
    std::string text;
};

NoticeLog& notice_log() {
    static NoticeLog log;
    return log;
}

}  // namespace

void keep_notices() {
    notice_log().is_on = true;
}

void log_notice(const std::string& lines) {
    if (NoticeLog& log = notice_log(); log.is_on) {
        const std::scoped_lock lock(log.mutex);
        log.text += lines;
    }
}

std::string kept_notices() {
    const std::scoped_lock lock(notice_log().mutex);
    return notice_log().text;
}

}  // namespace op
