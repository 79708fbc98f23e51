// Where a report is written: buffered, with every failure an error.
#pragma once

#include "libop/base/unique_fd.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace op {

class Output {
public:
    /// Standard output.
    Output();
    Output(UniqueFd file, std::string name) : file_(std::move(file)), name_(std::move(name)) {}
    enum class Readers : std::uint8_t { by_umask, owner };
    /// Creates or empties the file. An empty path, or "-", is standard output, which may be a file too.
    static Output open(const std::string& path, Readers readers = Readers::by_umask);

    /// Keeps everything that is written. Get it from unflushed().
    static Output in_memory();

    void write(std::string_view text) {
        if (text.size() > buffer_.size() - used_) {
            write_without_room(text);
            return;
        }
        std::copy_n(text.data(), text.size(), buffer_.data() + used_);
        used_ += text.size();
    }
    void write_line(std::string_view text);
    /// A line of words. On a terminal, it is broken between them where it is too long.
    void write_prose(std::string_view text);
    /// The destructor does not flush.
    void flush();

    /// If this is standard output and may_use_pager(), holds back all that is written until finish().
    void hold_for_pager();
    /// Flushes, through a pager if it was held back and is long.
    void finish();

    [[nodiscard]] std::string_view unflushed() const { return {buffer_.data(), used_}; }

    [[nodiscard]] bool is_terminal() const;
    [[nodiscard]] bool is_regular_file() const;
    /// How wide its lines may be. Empty unless it is a terminal.
    [[nodiscard]] std::optional<std::size_t> screen_width() const;

private:
    void write_without_room(std::string_view text);
    void make_private() const;
    void send(std::string_view text) const;
    [[nodiscard]] int fd() const { return file_ ? file_.get() : STDOUT_FILENO; }

    UniqueFd file_;
    std::string name_;
    bool is_in_memory_ = false;
    bool is_held_ = false;
    std::string buffer_;
    std::size_t used_ = 0;
};

}  // namespace op
