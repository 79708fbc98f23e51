// Bounds-checked reading of the little-endian encodings that ELF and DWARF use.
#pragma once

#include <cstdint>
#include <string_view>

namespace op {

/// A read past the end returns zero or an empty string, and leaves the cursor empty() and failed(). So a
/// parser can read a whole record and check once, and a loop until empty() always ends.
class ByteCursor {
public:
    explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

    [[nodiscard]] bool empty() const { return rest_.empty(); }
    [[nodiscard]] bool failed() const { return failed_; }
    [[nodiscard]] std::string_view rest() const { return rest_; }

    void fail() {
        rest_ = {};
        failed_ = true;
    }

    std::string_view take(std::uint64_t size) {
        if (size > rest_.size()) {
            fail();
            return {};
        }
        const std::string_view taken(rest_.data(), size);
        rest_.remove_prefix(size);
        return taken;
    }

    /// Consumes `prefix` if it comes next.
    bool skip(std::string_view prefix) {
        const bool present = rest_.starts_with(prefix);
        rest_.remove_prefix(present ? prefix.size() : 0);
        return present;
    }

    std::uint8_t byte() {
        const std::string_view taken = take(1);
        return taken.empty() ? 0 : static_cast<std::uint8_t>(taken[0]);
    }

    std::uint64_t number(std::uint64_t size) {
        const std::string_view taken = take(size);
        std::uint64_t value = 0;
        for (std::size_t index = taken.size(); index-- > 0;) {
            value = value << 8U | static_cast<std::uint8_t>(taken[index]);
        }
        return value;
    }

    /// Sign-extended, but returned unsigned so that adding it wraps instead of overflowing.
    std::uint64_t signed_number(unsigned size) { return sign_extend(number(size), size * 8); }

    std::uint64_t uleb128() { return leb128().value; }

    std::uint64_t sleb128() {
        const Leb128 read = leb128();
        return sign_extend(read.value, read.bits);
    }

    /// Reads a NUL-terminated string.
    std::string_view string() {
        const std::string_view text = take(rest_.find('\0'));
        take(1);
        return text;
    }

private:
    struct Leb128 {
        std::uint64_t value = 0;
        unsigned bits = 0;
    };

    Leb128 leb128() {
        Leb128 read;
        std::uint64_t next = 0x80;
        while ((next & 0x80U) != 0) {
            next = byte();
            if (read.bits < 64) {
                read.value |= (next & 0x7fU) << read.bits;
                read.bits += 7;
            }
        }
        return read;
    }

    static std::uint64_t sign_extend(std::uint64_t value, unsigned bits) {
        if (bits == 0 || bits >= 64) {
            return value;
        }
        const std::uint64_t sign = std::uint64_t{1} << (bits - 1);
        return (value ^ sign) - sign;
    }

    std::string_view rest_;
    bool failed_ = false;
};

}  // namespace op
