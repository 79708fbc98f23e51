// Reads a pipe or a file, and lets the caller look ahead.
#pragma once

#include "libop/base/unique_fd.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace op {

class StreamInput {
public:
    /// `name` is for messages.
    StreamInput(UniqueFd file, std::string name) : file_(std::move(file)), name_(std::move(name)) {}

    [[nodiscard]] int fd() const { return file_.get(); }
    [[nodiscard]] const std::string& name() const { return name_; }

    /// Blocks until `size` bytes are available. Returns fewer only at the end of the input.
    std::string_view peek(std::size_t size) { return fill(size, std::size_t{64} << 10U); }
    /// The same, but it reads no further, so that another program can go on from there.
    std::string_view peek_exactly(std::size_t size) { return fill(size, 1); }

    void skip(std::size_t size) {
        start_ += size;
        offset_ += size;
    }
    [[nodiscard]] std::uint64_t offset() const { return offset_; }

private:
    std::string_view fill(std::size_t size, std::size_t piece);
    void read_more(std::size_t piece);

    UniqueFd file_;
    std::string name_;
    std::string buffer_;
    std::size_t start_ = 0;
    std::uint64_t offset_ = 0;
    bool has_ended_ = false;
};

/// If `fd` is a pipe, ignores the first Ctrl-C: it reaches the whole pipeline, and the recorder still has
/// data to send.
void outlast_interrupt(int fd);

}  // namespace op
