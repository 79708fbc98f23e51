// Reads the two formats in which runtimes name their code, a piece at a time as the files grow.
#pragma once

#include "libop/format/tables.h"

#include <string_view>

namespace op {

inline constexpr std::size_t max_jit_name_size = 1024;

struct ReportedFunction : GeneratedFunction {
    std::string eh_frame;  ///< For this function alone. It is not stored.

    /// About, for all that varies in size.
    [[nodiscard]] std::size_t bytes_held() const;
};

/// Lines of `START SIZE NAME`, in hex. Takes the whole lines off the front of `text`; a line that is not
/// of that form is passed over. The functions have no times.
[[nodiscard]] std::vector<ReportedFunction> take_perf_map_lines(std::string_view& text);

/// A jitdump file, as perf's documentation specifies it.
class JitdumpReader {
public:
    /// The functions of up to `most` whole records that are new, and a few megabytes. Their times are
    /// CLOCK_MONOTONIC, or 0 if the file has another clock.
    [[nodiscard]] std::vector<ReportedFunction> read(int fd, std::uint64_t file_size, std::size_t most);

    /// Whether the last read() stopped only because of its limit.
    [[nodiscard]] bool has_more() const { return has_more_; }
    /// Nothing is read from then on.
    [[nodiscard]] bool is_damaged() const { return is_damaged_; }
    /// Whether the last read() ended in the middle of a record.
    [[nodiscard]] bool is_torn() const { return is_torn_; }

private:
    bool read_header(int fd);
    void add_earlier_records(ReportedFunction& function);

    std::uint64_t position_ = 0;
    // These records come before that of their function.
    std::string lines_record_;
    std::string unwinding_record_;
    bool has_other_clock_ = false;
    bool is_v8_ = false;
    bool has_more_ = false;
    bool is_damaged_ = false;
    bool is_torn_ = false;
};

}  // namespace op
