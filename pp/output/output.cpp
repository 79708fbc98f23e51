#include "pp/output/output.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/progress.h"
#include "pp/output/pager.h"
#include "pp/output/terminal.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <utility>

namespace op {

Output::Output() : name_("standard output") {}

Output Output::open(const std::string& path, Readers readers) {
    const bool is_private = readers == Readers::owner;
    if (path.empty() || path == "-") {
        Output output;
        if (is_private) {
            output.make_private();
        }
        return output;
    }
    const auto cannot_write = [&] {
        const int reason = errno;
        return os_error("cannot write " + path, reason);
    };
    // Truncate later, so that a file that cannot be made private keeps its content.
    UniqueFd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (is_private ? 0 : O_TRUNC),
                         is_private ? S_IRUSR | S_IWUSR : DEFFILEMODE)};
    if (!file) {
        throw cannot_write();
    }
    Output output(std::move(file), path);
    if (is_private && output.is_regular_file()) {
        output.make_private();
        if (ftruncate(output.fd(), 0) != 0) {
            throw cannot_write();
        }
    }
    return output;
}

void Output::make_private() const {
    const auto is_open_to_others = [&] {
        struct stat status{};
        return fstat(fd(), &status) == 0 && S_ISREG(status.st_mode) &&
               (status.st_mode & (S_IRWXG | S_IRWXO)) != 0;
    };
    // Some file systems accept a mode and then ignore it.
    if (is_open_to_others() && (fchmod(fd(), S_IRUSR | S_IWUSR) != 0 || is_open_to_others())) {
        throw Error(name_ + " would hold command lines, and cannot be made private",
                    "Write to a new file, on a file system that has modes, or through a pipe.");
    }
}

Output Output::in_memory() {
    Output output({}, "memory");
    output.is_in_memory_ = true;
    return output;
}

void Output::write_without_room(std::string_view text) {
    constexpr std::size_t buffer_size = std::size_t{64} << 10U;
    if (!is_in_memory_ && !is_held_ && used_ + text.size() > buffer_size) {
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

void Output::write_prose(std::string_view text) {
    for (const std::string& line : wrap_words(text, screen_width().value_or(SIZE_MAX))) {
        write_line(line);
    }
}

void Output::flush() {
    if (!is_held_) {
        send(unflushed());
        used_ = 0;
    }
}

void Output::hold_for_pager() {
    is_held_ = !file_ && !is_in_memory_ && may_use_pager();
}

void Output::finish() {
    if (std::exchange(is_held_, false)) {
        Progress::stop_showing();
        used_ = show_in_pager(unflushed()) ? 0 : used_;
    }
    flush();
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

bool Output::is_regular_file() const {
    struct stat status{};
    return !is_in_memory_ && fstat(fd(), &status) == 0 && S_ISREG(status.st_mode);
}

std::optional<std::size_t> Output::screen_width() const {
    return is_terminal() ? std::optional(terminal_width(fd())) : std::nullopt;
}

}  // namespace op
