#include "pp/report/output.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/progress.h"
#include "pp/report/terminal.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>

namespace op {

Output::Output() : name_("standard output") {
    // The caller may have left it ignored, which would turn `| head` into an error message.
    std::signal(SIGPIPE, SIG_DFL);
}

Output Output::open(const std::string& path) {
    if (path.empty() || path == "-") {
        return {};
    }
    UniqueFd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE)};
    if (!file) {
        const int reason = errno;
        throw os_error("cannot write " + path, reason);
    }
    return {std::move(file), path};
}

Output Output::in_memory() {
    Output output({}, "memory");
    output.is_in_memory_ = true;
    return output;
}

void Output::write_without_room(std::string_view text) {
    constexpr std::size_t buffer_size = std::size_t{64} << 10U;
    if (!is_in_memory_ && used_ + text.size() > buffer_size) {
        flush();
        send(text);
        return;
    }
    buffer_.resize(used_);
    buffer_ += text;
    used_ = buffer_.size();
    buffer_.resize(std::max(buffer_size, 2 * used_));
}

void Output::write_line(std::string_view text) {
    write(text);
    write("\n");
}

void Output::flush() {
    send(unflushed());
    used_ = 0;
}

void Output::send(std::string_view text) const {
    if (!file_ || is_terminal()) {
        Progress::stop_showing();
    }
    write_all(fd(), text, name_);
}

bool Output::is_terminal() const {
    return !is_in_memory_ && isatty(fd()) != 0;
}

std::optional<std::size_t> Output::screen_width() const {
    return is_terminal() ? std::optional(terminal_width(fd())) : std::nullopt;
}

}  // namespace op
