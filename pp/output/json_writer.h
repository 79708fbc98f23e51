// Writes JSON as it is made, and keeps it valid whatever bytes the profiled system put in a name.
#pragma once

#include "libop/base/text.h"
#include "pp/output/output.h"
#include "pp/output/plain_text.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <concepts>
#include <optional>
#include <vector>

namespace op {

class JsonWriter {
public:
    /// Within a page's script element, no text may begin a tag or a comment.
    enum class Setting : std::uint8_t { file, html };

    explicit JsonWriter(Output& output, Setting setting = Setting::file)
        : output_(&output), setting_(setting) {}

    /// An object whose members `fill` writes: a whole document, or an element of an array.
    template <class Fill>
    void object(Fill fill) {
        writer_.StartObject();
        fill();
        writer_.EndObject();
        flush();
        if (writer_.IsComplete()) {
            writer_.Reset(buffer_);
        }
    }

    /// A member that is an array, whose elements `fill` writes.
    template <class Fill>
    void array(std::string_view key, Fill fill) {
        write(key);
        writer_.StartArray();
        fill();
        writer_.EndArray();
    }

    /// A member that is an array, whose elements and commas `fill` writes straight to the output.
    template <class Fill>
    void array_of_text(std::string_view key, Fill fill) {
        array(key, [&] {
            flush();
            fill(*output_);
        });
    }

    /// A member that is an array with an object for each of `items`, whose members `fill(item)` writes.
    template <class Items, class Fill>
    void objects(std::string_view key, const Items& items, Fill fill) {
        array(key, [&] {
            for (const auto& item : items) {
                object([&] { fill(item); });
            }
        });
    }

    /// A member that is an object.
    template <class Fill>
    void object(std::string_view key, Fill fill) {
        write(key);
        object(fill);
    }

    /// Text, an unsigned number, a finite double or a bool; a vector of those; or an optional, null if empty.
    template <class Value>
    void member(std::string_view key, const Value& value) {
        write(key);
        write(value);
    }

    /// The same, in an array.
    template <class Value>
    void element(const Value& value) {
        write(value);
        flush();
    }

private:
    void flush() {
        output_->write({buffer_.GetString(), buffer_.GetSize()});
        buffer_.Clear();
    }

    /// JSON allows DEL and the controls up to U+009F as they are, but a terminal would obey them.
    void flush_with_escapes() {
        std::string_view text(buffer_.GetString(), buffer_.GetSize());
        const std::string_view starts = setting_ == Setting::html ? "\x7f\xc2<" : "\x7f\xc2";
        for (std::size_t at = 0; (at = text.find_first_of(starts)) != std::string_view::npos;) {
            const std::string_view letter = text.substr(at, text[at] == '\xc2' ? 2 : 1);
            const bool is_harmless = static_cast<unsigned char>(letter.back()) >= 0xa0;
            output_->write(text.substr(0, at));
            output_->write(is_harmless ? std::string(letter)
                                       : "\\u00" + to_hex(letter.substr(letter.size() - 1)));
            text.remove_prefix(at + letter.size());
        }
        output_->write(text);
        buffer_.Clear();
    }

    void write(std::string_view bytes) {
        if (setting_ == Setting::html ? is_plain<'"', '\\', '<'>(bytes) : is_plain<'"', '\\'>(bytes)) {
            writer_.RawValue("\"", 1, rapidjson::kStringType);
            *std::ranges::copy(bytes, buffer_.Push(bytes.size() + 1)).out = '"';
            return;
        }
        const std::string text = valid_utf8(bytes);
        writer_.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
        flush_with_escapes();
    }

    void write(double number) { writer_.Double(number); }

    template <std::unsigned_integral Number>
    void write(Number number) {
        if constexpr (std::same_as<Number, bool>) {
            writer_.Bool(number);
        } else {
            writer_.Uint64(number);
        }
    }

    template <class Value>
    void write(const std::vector<Value>& values) {
        writer_.StartArray();
        for (const Value& value : values) {
            write(value);
        }
        writer_.EndArray();
    }

    template <class Value>
    void write(const std::optional<Value>& value) {
        if (value) {
            write(*value);
        } else {
            writer_.Null();
        }
    }

    Output* output_;
    Setting setting_;
    rapidjson::StringBuffer buffer_;
    rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace op
