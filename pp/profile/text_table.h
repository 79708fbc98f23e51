// Paths and other names held once, so that rows carry numbers instead.
#pragma once

#include "libop/format/ids.h"

#include <tsl/robin_map.h>

#include <functional>
#include <string>
#include <string_view>

namespace op {

enum class TextId : std::uint32_t { none };  ///< `none` is the empty text.

class TextTable {
public:
    /// Equal texts get one id.
    TextId add(std::string_view text) {
        if (text.empty()) {
            return TextId::none;
        }
        auto found = ids_.find(text);
        if (found == ids_.end()) {
            found = ids_.emplace(std::string(text), texts_.add(std::string(text))).first;
        }
        return found->second;
    }

    const std::string& operator[](TextId id) const { return texts_[id]; }
    [[nodiscard]] std::size_t id_limit() const { return texts_.id_limit(); }

private:
    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    IdTable<TextId, std::string> texts_;
    tsl::robin_map<std::string, TextId, Hash, std::equal_to<>> ids_;
};

}  // namespace op
