// Where a report is written: buffered, with every failure an error.
#pragma once

#include "libop/base/unique_fd.h"

#include <optional>
#include <string>
#include <string_view>

namespace op {

class Output {
public:
    /// Standard output. A closed pipe ends the program quietly.
    Output();
    Output(UniqueFd file, std::string name) : file_(std::move(file)), name_(std::move(name)) {}
    /// Creates or empties the file. An empty path, or "-", is standard output.
    static Output open(const std::string& path);

    void write(std::string_view text);
    void write_line(std::string_view text);
    /// Without this, the end of the text is lost.
    void flush();

    [[nodiscard]] bool is_terminal() const;
    /// How wide its lines may be. Empty unless it is a terminal.
    [[nodiscard]] std::optional<std::size_t> screen_width() const;

private:
    [[nodiscard]] int fd() const { return file_ ? file_.get() : STDOUT_FILENO; }

    UniqueFd file_;
    std::string name_;
    std::string buffer_;
};

}  // namespace op
