// A JVM's tables with made-up offsets, for memory that is a string.
#pragma once

#include "daemon/runtimes/jvm/vm_layout.h"

namespace op::test {

inline constexpr std::uint64_t toy_method_address = 0x100;
inline constexpr std::uint64_t toy_code_address = 0x590;

/// Its offsets are the addresses.
inline ProcessMemory memory_of(std::string_view bytes) {
    return {[bytes](std::uint64_t address, std::size_t size) {
        return std::string(bytes.substr(std::min(address, bytes.size()), size));
    }};
}

/// The first bytes of toy memory: the version, the list of heaps, and the one heap, from 0x400 to 0x800.
[[nodiscard]] std::string toy_jvm_statics(std::uint64_t version);
[[nodiscard]] VmTables toy_jvm_tables(std::uint64_t version);
[[nodiscard]] VmLayout toy_jvm_layout(std::uint64_t version);

/// Writes a number, and makes room for it.
void put(std::string& memory, std::uint64_t address, std::uint64_t value, std::size_t size = 8);
void put(std::string& memory, std::uint64_t address, std::string_view bytes);

/// A method with two lines, compiled with itself inlined, as JDK 17 would have it.
[[nodiscard]] std::string toy_jvm_memory();

}  // namespace op::test
