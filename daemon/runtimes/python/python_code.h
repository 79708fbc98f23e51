// The names and lines of the code objects that the kernel's side has described.
#pragma once

#include "daemon/unwind/user_frame.h"
#include "libop/base/hash_map.h"

namespace op {

/// A line applies up to the instruction `end`. It is 0 for code that has none.
struct PythonLine {
    std::uint32_t end = 0;
    std::uint32_t line = 0;
};

/// Decodes a co_linetable. `is_3_10` chooses the older of its two formats.
[[nodiscard]] std::vector<PythonLine> decode_python_lines(std::string_view table, std::uint32_t first_line,
                                                          bool is_3_10);

class PythonCode {
public:
    /// From an opkin_python_code.
    explicit PythonCode(std::string_view record);

    [[nodiscard]] std::uint64_t id() const { return id_; }
    [[nodiscard]] const RuntimeFunction& function() const { return function_; }
    /// CPython's own step between a class's caller and its __init__. Its tracebacks leave that out too.
    [[nodiscard]] bool is_shim() const {
        return function_.file == "__init__" && function_.name == "__init__";
    }
    [[nodiscard]] std::uint32_t line_of(std::int32_t instruction, bool is_3_10);
    [[nodiscard]] std::size_t bytes_held() const;

private:
    std::uint64_t id_ = 0;
    RuntimeFunction function_;
    std::string line_table_;  ///< Until it is decoded.
    std::vector<PythonLine> lines_;
};

class PythonCodeCache {
public:
    void add(std::string_view record);
    /// Null if it was never described. Valid until the next add().
    [[nodiscard]] PythonCode* find(std::uint64_t id);

    /// If it is full, drops the older half and returns true. All code must then be described again.
    [[nodiscard]] bool make_room();

private:
    /// Samples that are on their way may still need the older ones.
    HashMap<std::uint64_t, std::unique_ptr<PythonCode>> newer_;
    HashMap<std::uint64_t, std::unique_ptr<PythonCode>> older_;
    std::size_t newer_bytes_ = 0;
};

}  // namespace op
