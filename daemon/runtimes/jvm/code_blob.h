// One piece of HotSpot's code cache: a compiled method, the interpreter, or stubs.
#pragma once

#include "daemon/runtimes/jvm/java_method.h"

namespace op {

/// A method that is running in compiled code, whether inlined or not.
struct JavaScope {
    std::size_t method = 0;  ///< An index into CodeBlob::metadata.
    std::uint32_t bytecode_index = 0;

    friend bool operator==(const JavaScope&, const JavaScope&) = default;
};

struct CodeBlob {
    enum class Kind : std::uint8_t { compiled, interpreter, stubs };

    /// Null if no blob holds that address.
    static std::shared_ptr<const CodeBlob> read(const ProcessMemory& memory, const VmLayout& vm,
                                                std::uint64_t address);

    [[nodiscard]] bool is_still_there(const ProcessMemory& memory, const VmLayout& vm) const;
    /// They count up from 1. It is 0 unless it is compiled.
    [[nodiscard]] std::uint64_t compile_id() const { return identity.back(); }
    [[nodiscard]] std::size_t bytes_held() const {
        return sizeof(*this) + code.size() + scope_data.size() +
               8 * (scope_offsets.size() + null_checks.size()) + 24 * metadata.size() +
               128 * known_scopes.size();
    }

    // The JVM describes only some points of the code. These give an offset in `scope_data`, or 0.
    [[nodiscard]] std::uint32_t scope_at(std::uint64_t address) const;
    [[nodiscard]] std::uint32_t scope_after(std::uint64_t address) const;

    /// The last such point before an address, or else the start of the code.
    [[nodiscard]] std::uint64_t point_before(std::uint64_t address) const;
    /// Where it goes on if the instruction there meets a null pointer, or 0.
    [[nodiscard]] std::uint64_t null_handler_of(std::uint64_t address) const;

    /// Innermost first. Empty for offset 0, or if they are malformed.
    [[nodiscard]] std::vector<JavaScope> decode_scopes(std::size_t offset, const VmLayout& vm) const;

    /// Its code from an address on. Empty unless it is compiled.
    [[nodiscard]] std::string_view code_at(std::uint64_t address) const {
        return std::string_view(code).substr(std::min(address - code_start, code.size()));
    }

    std::uint64_t start = 0;  ///< Of its block in the heap.
    std::uint64_t end = 0;
    Kind kind = Kind::stubs;
    std::array<std::uint64_t, 3> identity{};
    RuntimeFunction function;      ///< Its own name.
    std::uint64_t frame_size = 0;  ///< In bytes, with the return address. 0 if it has none, or that varies.

    // Of a compiled method.
    std::uint64_t code_start = 0;
    std::uint64_t frame_complete = 0;  ///< The address at which its prologue ends.
    std::uint64_t stubs_start = 0;     ///< From here on, its code only leads to other code.
    std::string code;
    /// A frame that is to be deoptimized returns to one of these, and keeps its real address in a slot.
    std::array<std::uint64_t, 2> deopt_handlers{};
    std::uint64_t original_address_slot = 0;
    std::vector<std::pair<std::uint32_t, std::uint32_t>>
        scope_offsets;  ///< In the code, and in `scope_data`.
    std::string scope_data;
    /// Where a load that may fault is in the code, and where it then goes on. Sorted.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> null_checks;
    std::vector<std::uint64_t> metadata;  ///< Addresses. The first is that of its own Method.
    /// Those of `metadata` that have been looked up. They cannot be unloaded before the blob is.
    mutable std::vector<std::shared_ptr<const JavaMethod>> methods;
    mutable std::map<std::uint64_t, std::vector<JavaScope>> known_scopes;  ///< By address.
};

}  // namespace op
