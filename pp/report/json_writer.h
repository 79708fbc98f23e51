// Writes JSON as it is made, and keeps it valid whatever bytes the profiled system put in a name.
#pragma once

#include "libop/base/text.h"
#include "pp/report/output.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <concepts>
#include <optional>

namespace op {

class JsonWriter {
public:
    explicit JsonWriter(Output& output) : output_(&output) {}

    /// An object whose members `fill` writes: the whole document, or an element of an array.
    template <class Fill>
    void object(Fill fill) {
        writer_.StartObject();
        fill();
        writer_.EndObject();
        output_->write({buffer_.GetString(), buffer_.GetSize()});
        buffer_.Clear();
    }

    /// A member that is an array, whose elements `fill` writes.
    template <class Fill>
    void array(std::string_view key, Fill fill) {
        write(key);
        writer_.StartArray();
        fill();
        writer_.EndArray();
    }

    /// A member that is an object.
    template <class Fill>
    void object(std::string_view key, Fill fill) {
        write(key);
        object(fill);
    }

    /// Text, an unsigned number, a finite double or a bool; or an optional one, which is null if empty.
    template <class Value>
    void member(std::string_view key, const Value& value) {
        write(key);
        write(value);
    }

private:
    void write(std::string_view bytes) {
        const std::string text = valid_utf8(bytes);
        writer_.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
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
    void write(const std::optional<Value>& value) {
        if (value) {
            write(*value);
        } else {
            writer_.Null();
        }
    }

    Output* output_;
    rapidjson::StringBuffer buffer_;
    rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace op
