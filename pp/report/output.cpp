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

void Output::write(std::string_view text) {
    constexpr std::size_t buffer_size = std::size_t{64} << 10U;
    buffer_ += text;
    if (buffer_.size() >= buffer_size) {
        flush();
    }
}

void Output::write_line(std::string_view text) {
    write(text);
    write("\n");
}

void Output::flush() {
    if (!file_ || is_terminal()) {
        Progress::stop_showing();
    }
    write_all(fd(), buffer_, name_);
    buffer_.clear();
}

bool Output::is_terminal() const {
    return isatty(fd()) != 0;
}

std::optional<std::size_t> Output::screen_width() const {
    return is_terminal() ? std::optional(terminal_width(fd())) : std::nullopt;
}

}  // namespace op
