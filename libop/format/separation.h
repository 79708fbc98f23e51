// OProfile's --separate.
//
// Applications and tasks are always recorded, so the first three only set how reports file samples
// by default. `cpu` also decides whether the CPU is stored.
#pragma once

#include <string>
#include <string_view>

namespace op {

struct Separation {
    bool library = false;
    bool kernel = false;
    bool thread = false;
    bool cpu = false;

    friend bool operator==(const Separation&, const Separation&) = default;
};

/// From a list such as "lib,thread". Throws on a word that it does not know.
[[nodiscard]] Separation parse_separation(std::string_view list);

/// "none", or words from "library kernel thread cpu".
[[nodiscard]] std::string separation_words(const Separation& separation);

}  // namespace op
