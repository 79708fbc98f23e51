// A Java method's names and lines, from HotSpot's Method.
#pragma once

#include "daemon/runtimes/jvm/vm_layout.h"
#include "daemon/unwind/user_frame.h"

namespace op {

struct JavaMethod {
    /// Null if there is no method at that address.
    static std::shared_ptr<const JavaMethod> read(const ProcessMemory& memory, const VmLayout& vm,
                                                  std::uint64_t address);

    [[nodiscard]] bool is_still_there(const ProcessMemory& memory, const VmLayout& vm) const;
    [[nodiscard]] std::size_t bytes_held() const {
        return sizeof(*this) + function.name.size() + function.file.size() + 8 * lines.size();
    }

    /// For the index of a bytecode. 0 if unknown.
    [[nodiscard]] std::uint32_t line_of(std::uint64_t index) const;

    std::uint64_t start = 0;  ///< The Method's address.
    std::uint64_t end = 0;
    std::uint64_t bytecode = 0;
    std::uint64_t bytecode_size = 0;
    mutable RuntimeFunction function;  ///< Its owner is for the caller to set.
    std::vector<std::pair<std::uint32_t, std::uint32_t>>
        lines;  ///< Each with its first bytecode before it. Sorted.
};

/// "a.b.Outer$Inner" from "a/b/Outer$Inner", and without the number and the address of a lambda's class.
[[nodiscard]] std::string java_class_name(std::string_view internal_name);

}  // namespace op
