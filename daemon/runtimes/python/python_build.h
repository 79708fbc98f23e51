// Recognises a build of CPython from its file, and finds the layout of its structs.
#pragma once

#include "libop/elf/elf_file.h"
#include "module/opkin_python.h"

#include <optional>

namespace op {

struct PythonBuild {
    /// Its addresses are link-time ones. Empty for a build that we do not know.
    std::optional<opkin_python> layout;
    ElfRange evaluator;
    FileOffset evaluator_offset;
};

/// Empty unless the file has an interpreter in it.
[[nodiscard]] std::optional<PythonBuild> read_python_build(const ElfFile& image);

/// From the _Py_DebugOffsets that 3.13 and later publish. The result has no addresses.
[[nodiscard]] std::optional<opkin_python> published_python_layout(std::string_view debug_offsets);

/// The interpreter's functions that a Python programmer knows: built-in ones, and the garbage collector.
/// Sorted.
[[nodiscard]] std::vector<ElfRange> read_shown_python_functions(const ElfFile& image);

}  // namespace op
