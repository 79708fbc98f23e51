#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace op {

/// Reads the fields of a kernel record in turn. Past the end it gives zeros.
class RecordCursor {
public:
    explicit RecordCursor(std::string_view bytes) : rest_(bytes) {}

    template <class T>
    T take() {
        T value{};
        if (rest_.size() >= sizeof value) {
            std::memcpy(&value, rest_.data(), sizeof value);
            rest_.remove_prefix(sizeof value);
        } else {
            rest_ = {};
            overran_ = true;
        }
        return value;
    }

    std::string_view take_bytes(std::size_t size) {
        const std::string_view bytes = rest_.substr(0, size);
        rest_.remove_prefix(bytes.size());
        overran_ |= bytes.size() < size;
        return bytes;
    }

    /// A count, and then that many words of 8 bytes.
    std::string_view take_words() {
        return take_bytes(std::min<std::uint64_t>(take<std::uint64_t>(), UINT16_MAX) * sizeof(std::uint64_t));
    }

    [[nodiscard]] std::string_view rest() const { return rest_; }
    /// What is left, up to the first NUL.
    [[nodiscard]] std::string_view text() const { return rest_.substr(0, rest_.find('\0')); }

    /// Whether more was taken than there was.
    [[nodiscard]] bool overran() const { return overran_; }

private:
    std::string_view rest_;
    bool overran_ = false;
};

}  // namespace op
