// The language runtimes that we know, and how each is made to name its code.
#pragma once

#include <cstdint>
#include <string_view>

namespace op {

/// What unwinding may assume of a runtime's generated code.
enum class FrameStyle : std::uint8_t {
    unknown,
    frame_pointers,  ///< All code that makes calls keeps one.
    hotspot,
};

/// The `if_` texts are clauses, for a warning.
struct JitRuntime {
    std::string_view name;
    std::string_view if_no_names;
    std::string_view if_some_names;
    std::string_view if_dump_is_torn =
        "let it exit before the recording ends, or have it write a perf map too";
    std::string_view if_stacks_are_cut;
    FrameStyle frames = FrameStyle::unknown;
};

/// These give a general one, without a name, if they do not know it.
[[nodiscard]] const JitRuntime& runtime_in_file(std::string_view path);
[[nodiscard]] const JitRuntime& runtime_named(std::string_view name);

/// Whether a runtime keeps its code in this memfd, which cannot be opened to tell once its process has gone.
[[nodiscard]] bool holds_generated_code(std::string_view path);

}  // namespace op
