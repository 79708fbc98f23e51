// ClickHouse's RowBinary format, in which every name and label travels as data.
//
// A row lists its columns once, in `void columns(auto& column)`, as calls of `column(NAME, MEMBER)`. That one
// list gives the table's definition, and drives both directions.
#pragma once

#include "libop/base/error.h"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include <bit>
#include <concepts>
#include <cstring>
#include <string>
#include <vector>

namespace op::row_binary {

static_assert(std::endian::native == std::endian::little);

enum class Date : std::uint16_t {};      ///< Days since 1970, in UTC.
enum class DateTime : std::uint32_t {};  ///< Seconds since 1970.

template <class T>
concept Fixed = std::unsigned_integral<T> || std::is_enum_v<T>;

template <class T>
std::string type_name(const T& /*unused*/) {
    if constexpr (std::same_as<T, Date>) {
        return "Date";
    } else if constexpr (std::same_as<T, DateTime>) {
        return "DateTime";
    } else if constexpr (Fixed<T>) {
        return "UInt" + std::to_string(8 * sizeof(T));
    } else if constexpr (std::same_as<T, std::string>) {
        return "String";
    } else {
        return "Array(" + type_name(typename T::value_type{}) + ")";
    }
}

/// "`a`, `b`", or with types "`a` UInt8, `b` String".
template <class Row>
std::string column_list(bool with_types = false) {
    std::string list;
    auto add = [&](const std::string& name, const auto& value) {
        list += (list.empty() ? "`" : ", `") + name + "`" + (with_types ? " " + type_name(value) : "");
    };
    Row().columns(add);
    return list;
}

class Writer {
public:
    template <class T>
    void write(const T& value) {
        if constexpr (Fixed<T>) {
            bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
        } else if constexpr (std::same_as<T, std::string>) {
            protozero::add_varint_to_buffer(&bytes, value.size());
            bytes += value;
        } else if constexpr (requires { value.size(); }) {
            protozero::add_varint_to_buffer(&bytes, value.size());
            for (const auto& item : value) {
                write(item);
            }
        } else {
            const_cast<T&>(value).columns(*this);  // NOLINT(*-const-cast): a Writer only reads.
        }
    }
    void operator()(const std::string& /*name*/, const auto& value) { write(value); }

    std::string bytes;
};

[[nodiscard]] inline Error malformed_reply() {
    return Error("the server's reply is malformed, or too large",
                 "Check that the URL is that of ClickHouse's HTTP port, and that oppush made its tables.");
}

/// Throws malformed_reply() for bytes that it cannot read.
class Reader {
public:
    explicit Reader(std::string_view bytes) : rest_(bytes) {}

    [[nodiscard]] bool at_end() const { return rest_.empty(); }

    template <class T>
    void read(T& value) {
        if constexpr (std::same_as<T, bool>) {
            value = take(1).front() != 0;
        } else if constexpr (Fixed<T>) {
            std::memcpy(&value, take(sizeof value).data(), sizeof value);
        } else if constexpr (std::same_as<T, std::string>) {
            value = take(length());
        } else if constexpr (requires { value.size(); }) {
            const std::size_t count = length();
            charge(count * sizeof(typename T::value_type));
            value.resize(count);
            for (auto& item : value) {
                read(item);
            }
        } else {
            charge(sizeof value);
            value.columns(*this);
        }
    }
    void operator()(const std::string& /*name*/, auto& value) { read(value); }

private:
    std::string_view take(std::size_t size) {
        if (size > rest_.size()) {
            throw malformed_reply();
        }
        rest_.remove_prefix(size);
        return {rest_.data() - size, size};
    }

    std::size_t length() {
        const char* next = rest_.data();
        std::uint64_t length = UINT64_MAX;
        try {
            length = protozero::decode_varint(&next, next + rest_.size());
        } catch (const protozero::exception&) {
            throw malformed_reply();
        }
        take(static_cast<std::size_t>(next - rest_.data()));
        if (length > rest_.size()) {
            throw malformed_reply();
        }
        return length;
    }

    /// A byte of a reply can take many in memory.
    void charge(std::size_t bytes) {
        constexpr std::size_t max_memory = std::size_t{2} << 30U;
        used_memory_ += bytes;
        if (used_memory_ > max_memory) {
            throw malformed_reply();
        }
    }

    std::string_view rest_;
    std::size_t used_memory_ = 0;
};

/// Each row starts as a copy of `blank`.
template <class Row>
std::vector<Row> read_rows(std::string_view bytes, const Row& blank = {}) {
    std::vector<Row> rows;
    for (Reader reader(bytes); !reader.at_end();) {
        reader.read(rows.emplace_back(blank));
    }
    return rows;
}

}  // namespace op::row_binary
