#include "pp/select/symbol_filter.h"

#include "libop/base/text.h"
#include "libop/symbols/clone_names.h"
#include "libop/symbols/demangle.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace op {

void SymbolFilter::apply(const std::string& mangled, std::span<const std::string> mangled_aliases,
                         const Image& image, Function& function) {
    if (included_.empty() && excluded_.empty()) {
        return;
    }
    function.included = test_name(mangled, function.name, image, function.excluded);
    auto first_unasked = function.aliases.begin();
    for (std::size_t i = 0; i < mangled_aliases.size(); ++i) {
        if (test_name(mangled_aliases[i], function.aliases[i], image, function.excluded)) {
            function.included = true;
            // A row shows only the first few aliases, so those that were asked for go first.
            std::swap(*first_unasked++, function.aliases[i]);
        }
    }
}

void SymbolFilter::merge(SymbolFilter other) {
    matched_.merge(other.matched_);
    std::ranges::move(other.seen_, std::back_inserter(seen_));
}

void SymbolFilter::warn_of_unmatched(Session& session) const {
    for (const auto* patterns : {&included_, &excluded_}) {
        for (const SymbolPattern& pattern : *patterns) {
            if (!matched_.contains(pattern.word())) {
                const std::optional<std::string> nearest = nearest_word(pattern.word(), seen_);
                session.warn({"unmatched-filter",
                              fmt::format("no sampled function is named '{}'{}", pattern.word(),
                                          nearest ? fmt::format("; the nearest is '{}'", *nearest) : "")});
            }
        }
    }
}

bool SymbolFilter::test_name(const std::string& mangled, const std::string& shown, const Image& image,
                             bool& excluded) {
    const std::array names{mangled, shown, demangle(mangled, Demangle::normal),
                           std::string(without_clone_suffixes(shown))};
    const auto is_in = [&](const std::vector<SymbolPattern>& patterns) {
        bool found = false;
        for (const SymbolPattern& pattern : patterns) {
            if (mangled.empty() ? pattern.matches_nameless(image.path) : pattern.matches(names)) {
                matched_.insert(pattern.word());
                found = true;
            }
        }
        return found;
    };
    if (!mangled.empty()) {
        seen_.push_back(shown);
    }
    excluded |= is_in(excluded_);
    return included_.empty() || is_in(included_);
}

}  // namespace op
