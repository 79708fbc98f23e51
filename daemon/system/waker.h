#pragma once

#include "libop/base/clock.h"
#include "libop/base/unique_fd.h"

namespace op {

/// Lets one thread sleep until a watched fd is readable, or another thread calls ring(). Safe to share.
class Waker {
public:
    Waker();

    /// Until `fd` is closed. Only new events count, so one that has hung up does not wake it for ever.
    void watch(int fd) const;

    void ring() const;
    void wait(Nanoseconds timeout) const;

    /// Readable whenever wait() would return at once.
    [[nodiscard]] int fd() const { return epoll_.get(); }

private:
    UniqueFd epoll_;
    UniqueFd bell_;
};

}  // namespace op
