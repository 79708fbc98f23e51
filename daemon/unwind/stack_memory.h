// The bytes that were copied from a task's stack, by the addresses that they had.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

namespace op {

struct StackMemory {
    std::uint64_t start = 0;
    std::span<const std::byte> bytes;
    unsigned word = 8;  ///< The size of an address.

    [[nodiscard]] bool holds(std::uint64_t address) const {
        return address - start < bytes.size() && bytes.size() - (address - start) >= word;
    }

    /// It must hold the address.
    [[nodiscard]] std::uint64_t word_at(std::uint64_t address) const {
        return word == 8 ? load<std::uint64_t>(address) : load<std::uint32_t>(address);
    }

    [[nodiscard]] std::optional<std::uint64_t> read(std::uint64_t address) const {
        return holds(address) ? std::optional(word_at(address)) : std::nullopt;
    }

    /// As the task's own arithmetic would leave it.
    [[nodiscard]] std::uint64_t wrapped(std::uint64_t value) const {
        return word == 8 ? value : value & UINT32_MAX;
    }

private:
    template <class Word>
    [[nodiscard]] Word load(std::uint64_t address) const {
        Word value = 0;
        std::memcpy(&value, bytes.data() + (address - start), sizeof value);
        return value;
    }
};

}  // namespace op
