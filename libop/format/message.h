// Block payloads are Protocol Buffers messages, so that a later release can add fields.
//
// A stored type lists its fields once, in `void fields(auto& field, TYPE& value)`, as calls of `field(NUMBER,
// value.MEMBER)`. That one list drives both directions.
#pragma once

#include "libop/base/address.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace op::message {

template <class T>
concept Number = std::integral<T> || std::is_enum_v<T>;

/// A member that encodes and decodes itself, because its stored form differs from the one in memory.
template <class T>
concept Converted = requires(const T value, std::string_view stored) {
    { value.encode() } -> std::same_as<std::string>;
    { value.decode(stored) } -> std::same_as<bool>;
};

/// An item can take a byte or two on disk, and a hundred times that in memory.
inline constexpr std::size_t max_items = 1U << 20U;

class Encoder {
public:
    explicit Encoder(std::string& output) : writer_(output) {}

    template <Number T>
    void operator()(std::uint32_t tag, T value) {
        if (value != T{}) {
            writer_.add_uint64(tag, static_cast<std::uint64_t>(value));
        }
    }
    template <class Kind>
    void operator()(std::uint32_t tag, Address<Kind> address) {
        (*this)(tag, address.value);
    }
    void operator()(std::uint32_t tag, const std::string& text) { writer_.add_bytes(tag, text); }
    void operator()(std::uint32_t tag, const std::vector<std::uint64_t>& numbers) {
        writer_.add_packed_uint64(tag, numbers.begin(), numbers.end());
    }
    template <class T>
    void operator()(std::uint32_t tag, const std::vector<T>& items) {
        for (const T& item : items) {
            (*this)(tag, item);
        }
    }
    template <class T>
    void operator()(std::uint32_t tag, const std::optional<T>& value) {
        if (!value) {
            return;
        }
        if constexpr (Number<T>) {
            writer_.add_uint64(tag, *value);
        } else {
            (*this)(tag, *value);
        }
    }
    template <class T>
        requires std::is_class_v<T>
    void operator()(std::uint32_t tag, const T& nested) {
        if constexpr (!Converted<T>) {
            writer_.add_message(tag, encode(nested));
        } else if (const std::string stored = nested.encode(); !stored.empty()) {
            writer_.add_message(tag, stored);
        }
    }

    template <class T>
    static std::string encode(const T& value) {
        std::string output;
        Encoder encoder(output);
        fields(encoder, const_cast<T&>(value));  // NOLINT(*-const-cast): an Encoder only reads.
        return output;
    }

private:
    protozero::pbf_writer writer_;
};

class Decoder {
public:
    template <class T>
    void operator()(std::uint32_t tag, T& value) {
        if (tag == tag_) {
            read(value);
            taken_ = true;
        }
    }

    /// Throws protozero::exception.
    template <class T>
    static void decode(std::string_view payload, T& value) {
        Decoder decoder(payload);
        while (decoder.reader_.next()) {
            decoder.tag_ = decoder.reader_.tag();
            decoder.taken_ = false;
            fields(decoder, value);
            if (!decoder.taken_) {
                decoder.reader_.skip();
            }
        }
    }

private:
    explicit Decoder(std::string_view payload) : reader_(payload.data(), payload.size()) {}

    void expect(protozero::pbf_wire_type type) const {
        if (reader_.wire_type() != type) {
            throw protozero::unknown_pbf_wire_type_exception{};
        }
    }
    std::string_view bytes() {
        expect(protozero::pbf_wire_type::length_delimited);
        const protozero::data_view view = reader_.get_view();
        return {view.data(), view.size()};
    }

    template <Number T>
    void read(T& value) {
        expect(protozero::pbf_wire_type::varint);
        value = static_cast<T>(reader_.get_uint64());
    }
    template <class Kind>
    void read(Address<Kind>& address) {
        read(address.value);
    }
    void read(std::string& text) { text = bytes(); }
    /// The hot path for sample rows. protozero branches on each number's length, which the CPU cannot
    /// predict.
    void read(std::vector<std::uint64_t>& numbers) {
        const std::string_view packed = bytes();
        std::size_t count = numbers.size();
        numbers.resize(std::min(count + packed.size(), max_items));
        const std::span room(numbers);
        std::uint64_t number = 0;
        std::uint64_t shift = 0;
        for (const char letter : packed) {
            if (count == room.size() || shift >= 64) {
                throw protozero::invalid_length_exception{};
            }
            const std::uint64_t byte = static_cast<unsigned char>(letter);
            const std::uint64_t continues = 0 - (byte >> 7U);  // All ones, or none.
            number |= (byte & 0x7fU) << shift;
            room[count] = number;
            count += 1 + continues;
            number &= continues;
            shift = (shift + 7) & continues;
        }
        if (shift != 0) {
            throw protozero::end_of_buffer_exception{};
        }
        numbers.resize(count);
    }
    template <class T>
    void read(std::vector<T>& items) {
        if (items.size() == max_items) {
            throw protozero::invalid_length_exception{};
        }
        read(items.emplace_back());
    }
    template <class T>
    void read(std::optional<T>& value) {
        read(value.emplace());
    }
    template <class T>
        requires std::is_class_v<T>
    void read(T& nested) {
        if constexpr (!Converted<T>) {
            decode(bytes(), nested);
        } else if (!nested.decode(bytes())) {
            throw protozero::invalid_length_exception{};
        }
    }

    protozero::pbf_reader reader_;
    std::uint32_t tag_ = 0;
    bool taken_ = false;
};

/// False if the payload is malformed.
template <class T>
[[nodiscard]] bool try_decode(std::string_view payload, T& value) {
    try {
        Decoder::decode(payload, value);
        return true;
    } catch (const protozero::exception&) {
        return false;
    }
}

/// Calls `visit` with the tag and bytes of each field, up to the first malformed one. A varint has no bytes.
template <class Visit>
void for_each_field(std::string_view payload, Visit visit) {
    try {
        for (protozero::pbf_reader reader(payload.data(), payload.size()); reader.next();) {
            const std::uint32_t tag = reader.tag();
            protozero::data_view content;
            if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
                content = reader.get_view();
            } else {
                reader.skip();
            }
            visit(tag, std::string_view(content.data(), content.size()));
        }
    } catch (const protozero::exception&) {
        return;
    }
}

}  // namespace op::message
