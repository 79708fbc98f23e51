// --include-symbols and --exclude-symbols.
#pragma once

#include "pp/profile/profile.h"
#include "pp/select/symbol_pattern.h"

#include <set>

namespace op {

class SymbolFilter {
public:
    SymbolFilter(const std::vector<std::string>& included, const std::vector<std::string>& excluded)
        : included_(included.begin(), included.end()), excluded_(excluded.begin(), excluded.end()) {}

    /// Sets the function's `included` and `excluded`. `mangled_aliases` are in the order of its `aliases`.
    void apply(const std::string& mangled, std::span<const std::string> mangled_aliases, const Image& image,
               Function& function);

    /// Takes over what another filter of the same query has seen.
    void merge(SymbolFilter other);

    /// Adds a warning for each pattern that matched nothing.
    void warn_of_unmatched(Session& session) const;

private:
    /// Returns whether the name is included, and sets `excluded` if it is excluded.
    bool test_name(const std::string& mangled, const std::string& shown, const Image& image, bool& excluded);

    std::vector<SymbolPattern> included_;
    std::vector<SymbolPattern> excluded_;
    std::set<std::string> matched_;
    std::vector<std::string> seen_;
};

}  // namespace op
