#include "libop/base/encoding.h"

#include <boost/locale/utf.hpp>
#include <rapidjson/encodedstream.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>

namespace op {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

}  // namespace

// RapidJSON's input stream is used because it is header-only. ICU would slow the start of every command, and
// iconv needs modules that small containers lack.
std::optional<std::string> decode_text(std::string_view bytes) {
    std::string padded(bytes);
    padded.resize(std::max<std::size_t>(bytes.size(), 4));  // It finds no byte order mark in less.
    rapidjson::MemoryStream raw(padded.data(), padded.size());
    rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(raw);
    if (input.GetType() == rapidjson::kUTF8) {
        return std::string(bytes.substr(input.HasBOM() ? 3 : 0));
    }
    rapidjson::StringBuffer text;
    while (input.Peek() != 0) {
        if (!rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(input, text)) {
            return std::nullopt;
        }
    }
    const bool stopped_at_nul = raw.Tell() < bytes.size();
    return stopped_at_nul ? std::nullopt : std::optional<std::string>(text.GetString());
}

std::string encode_utf8(std::u32string_view code_points) {
    std::string text;
    for (const char32_t code : code_points) {
        if (code >= 0xdc80 && code <= 0xdcff) {
            text += static_cast<char>(code & 0xffU);
        } else {
            Utf8::encode(boost::locale::utf::is_valid_codepoint(code) ? code : 0xfffd,
                         std::back_inserter(text));
        }
    }
    return text;
}

std::optional<char32_t> code_point(std::string_view text) {
    const auto* start = text.begin();
    const auto code = Utf8::decode(start, text.end());
    return boost::locale::utf::is_valid_codepoint(code) ? std::optional(char32_t{code}) : std::nullopt;
}

std::string_view first_character(std::string_view text) {
    return text.substr(0, static_cast<std::size_t>(Utf8::width(code_point(text).value_or(0))));
}

std::size_t character_start(std::string_view text, std::size_t index) {
    while (index > 0 && Utf8::is_trail(text[index])) {
        --index;
    }
    return index;
}

}  // namespace op
