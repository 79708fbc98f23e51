#include "libop/stream/stream_input.h"

#include "libop/base/error.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace op {

std::string_view StreamInput::fill(std::size_t size, std::size_t piece) {
    while (buffer_.size() - start_ < size && !has_ended_) {
        read_more(piece);
    }
    return std::string_view(buffer_).substr(start_, size);
}

void StreamInput::read_more(std::size_t piece) {
    if (start_ > buffer_.size() / 2) {
        buffer_.erase(0, std::exchange(start_, 0));
    }
    const std::size_t size = buffer_.size();
    buffer_.resize(size + piece);
    pollfd input{fd(), POLLIN};
    poll(&input, 1, -1);  // Whoever made the pipe may have left it non-blocking.
    const ssize_t count = read(fd(), &buffer_[size], piece);
    // Treat a connection reset as a truncated stream.
    if (count < 0 && errno != EINTR && errno != EAGAIN && errno != ECONNRESET) {
        throw os_error("cannot read " + name_);
    }
    has_ended_ = count == 0 || (count < 0 && errno == ECONNRESET);
    buffer_.resize(size + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
}

void outlast_interrupt(int fd) {
    struct sigaction once{};
    once.sa_handler = [](int) {};
    once.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    if (lseek(fd, 0, SEEK_CUR) < 0) {
        sigaction(SIGINT, &once, nullptr);
    }
}

}  // namespace op
