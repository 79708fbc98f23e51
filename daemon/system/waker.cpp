#include "daemon/system/waker.h"

#include "libop/base/error.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>

namespace op {

Waker::Waker() : epoll_(epoll_create1(EPOLL_CLOEXEC)), bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!epoll_ || !bell_) {
        throw os_error("cannot wait for the kernel's records");
    }
    watch(bell_.get());
}

void Waker::watch(int fd) const {
    epoll_event event{.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
        throw os_error("cannot wait for the kernel's records");
    }
}

void Waker::ring() const {
    eventfd_write(bell_.get(), 1);
}

void Waker::wait(Nanoseconds timeout) const {
    std::array<epoll_event, 256> events;
    epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(timeout / millisecond));
}

}  // namespace op
