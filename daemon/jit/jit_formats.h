// Reads the two formats in which runtimes name their code, a piece at a time as the files grow.
#pragma once

#include "libop/format/tables.h"

#include <string_view>

namespace op {

inline constexpr std::size_t max_jit_name_size = 1024;

/// Lines of `START SIZE NAME`, in hex. Takes the whole lines off the front of `text`; a line that is not
/// of that form is passed over. The functions have no times.
[[nodiscard]] std::vector<GeneratedFunction> take_perf_map_lines(std::string_view& text);

/// A jitdump file, as perf's documentation specifies it.
class JitdumpReader {
public:
    /// The functions of up to `most` whole records that are new. Their times are CLOCK_MONOTONIC, or 0 if
    /// the file has another clock.
    [[nodiscard]] std::vector<GeneratedFunction> read(int fd, std::uint64_t file_size, std::size_t most);

    /// Whether the last read() stopped only because of its limit.
    [[nodiscard]] bool has_more() const { return has_more_; }
    /// Nothing is read from then on.
    [[nodiscard]] bool is_damaged() const { return is_damaged_; }

private:
    bool read_header(int fd);

    std::uint64_t position_ = 0;
    bool has_other_clock_ = false;
    bool has_more_ = false;
    bool is_damaged_ = false;
};

}  // namespace op
