// Names for code that a JIT compiler made, whose addresses mean different functions at different times.
//
// A runtime may tell of its code long after that has run, so the recorder stores addresses and times as
// they come, and they are matched up here.
#pragma once

#include "libop/base/hash_map.h"
#include "libop/dwarf/source_line.h"
#include "libop/format/tables.h"
#include "libop/symbols/symbol.h"

namespace op {

/// OProfile's label for a range of anonymous memory.
[[nodiscard]] std::string anonymous_label(std::string_view name, std::uint32_t pid, RuntimeAddress start,
                                          RuntimeAddress end);
/// The name in such a label, without what differs in each run. Any other text is returned whole.
[[nodiscard]] std::string name_in_label(std::string_view label);

/// Every function that a runtime reported for one address space.
class CodeHistory {
public:
    /// Add them in the order in which the runtime reported them.
    void add(GeneratedFunction function);
    /// Add those of one chunk in the order of their times.
    void add_change(const CodeChange& change) {
        changes_[CodeChange::chunk_of(change.start).value].push_back(change);
    }
    [[nodiscard]] bool empty() const { return functions_.empty(); }

    /// The function that was at `address` throughout that time. Null if there was none, or it may have
    /// changed.
    [[nodiscard]] const GeneratedFunction* function_at(RuntimeAddress address, Nanoseconds from,
                                                       Nanoseconds to);

private:
    const std::vector<std::size_t>& all_at(RuntimeAddress address);

    std::vector<GeneratedFunction> functions_;
    HashMap<std::uint64_t, std::size_t> last_by_start_;
    std::vector<std::size_t> sorted_;  ///< By the magnitude of their size, and then by start.
    HashMap<std::uint64_t, std::vector<std::size_t>> by_address_;
    HashMap<std::uint64_t, std::vector<CodeChange>> changes_;  ///< By chunk.
};

/// Numbers each pair of a function and an address, or for a source file a line. Rows carry that number as
/// their offset.
class GeneratedPlaces {
public:
    /// `function` is null if unknown. Several compilations of one name are one function.
    FileOffset offset_of(RuntimeAddress address, const GeneratedFunction* function);
    /// The line serves as the address.
    FileOffset offset_of(const SourceFunction& function, std::uint32_t line, const std::string& file);

    [[nodiscard]] bool empty() const { return places_.empty(); }
    [[nodiscard]] RuntimeAddress address_at(FileOffset offset) const {
        return places_.at(offset.value).address;
    }
    /// Null if unknown.
    [[nodiscard]] const Symbol* function_at(FileOffset offset) const;
    [[nodiscard]] std::optional<SourceLine> line_at(FileOffset offset) const;

private:
    static constexpr std::size_t unknown = SIZE_MAX;

    struct Place {
        RuntimeAddress address;
        std::size_t function = unknown;
        std::uint32_t file = 0;
        std::uint32_t line = 0;  ///< 0 if unknown.

        friend bool operator==(const Place&, const Place&) = default;
    };

    /// Equal keys are one function.
    std::size_t index_of(const std::string& key, Symbol function);
    std::uint32_t index_of(const std::string& file);
    FileOffset offset_of(const Place& place);

    std::vector<Symbol> functions_;
    tsl::robin_map<std::string, std::size_t> by_name_;
    std::vector<std::string> files_;
    tsl::robin_map<std::string, std::uint32_t> by_file_;
    std::vector<Place> places_;
    HashMap<Place, std::size_t> offsets_;
};

}  // namespace op
