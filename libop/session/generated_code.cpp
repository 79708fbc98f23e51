#include "libop/session/generated_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <tuple>

namespace op {
namespace {

/// How far apart a runtime's report of some code and the writing of that code may be.
constexpr Nanoseconds report_delay = 20 * millisecond;

bool overlaps(const CodeChange& change, const GeneratedFunction& function) {
    return change.start < function.start + function.size && function.start < change.start + change.size;
}

std::span<const CodeChange> changes_between(std::span<const CodeChange> changes, Nanoseconds from,
                                            Nanoseconds to) {
    const auto first = std::ranges::upper_bound(changes, from, {}, &CodeChange::latest);
    return {first, std::ranges::upper_bound(first, changes.end(), to, {}, &CodeChange::earliest)};
}

bool has_changed(const GeneratedFunction& function, std::span<const CodeChange> changes, Nanoseconds from,
                 Nanoseconds to) {
    return std::ranges::any_of(changes_between(changes, from, to),
                               [&](const CodeChange& change) { return overlaps(change, function); });
}

/// Whether other code had taken the place of `last` by that time, and was not reported at once.
bool was_replaced(const GeneratedFunction& last, const GeneratedFunction* next,
                  std::span<const CodeChange> changes, Nanoseconds time) {
    const Nanoseconds next_came =
        next != nullptr ? next->earliest - std::min(next->earliest, report_delay) : UINT64_MAX;
    // If nothing changed when the next one was reported, it had come with an earlier change, however small.
    const bool came_earlier = next != nullptr && next->name != last.name &&
                              !has_changed(*next, changes, next_came, next->latest + report_delay);
    return std::ranges::any_of(changes_between(changes, last.latest, time), [&](const CodeChange& change) {
        return change.earliest > last.latest && change.latest <= next_came && overlaps(change, last) &&
               (change.is_replacement || came_earlier);
    });
}

}  // namespace

std::string anonymous_label(std::string_view name, std::uint32_t pid, RuntimeAddress start,
                            RuntimeAddress end) {
    return fmt::format("{} (tgid:{} range:{:#x}-{:#x})", name, pid, start.value, end.value - 1);
}

std::string name_in_label(std::string_view label) {
    return std::string(label.substr(0, label.find(" (tgid:")));
}

void CodeHistory::add(GeneratedFunction function) {
    if (const auto moved = last_by_start_.find(function.moved_from.value);
        function.name.empty() && function.moved_from.value != 0 && moved != last_by_start_.end()) {
        function.name = functions_[moved->second].name;
    }
    last_by_start_[function.start.value] = functions_.size();
    functions_.push_back(std::move(function));
}

const std::vector<std::size_t>& CodeHistory::all_at(RuntimeAddress address) {
    // Functions of about one size are searched together, so that one huge function does not make every search
    // visit all the others.
    const auto key_of = [this](std::size_t index) {
        return std::pair(std::countl_zero(functions_[index].size), functions_[index].start);
    };
    if (sorted_.size() != functions_.size()) {
        sorted_.resize(functions_.size());
        std::iota(sorted_.begin(), sorted_.end(), 0);
        std::ranges::sort(sorted_, {}, key_of);
        by_address_.clear();
    }
    if (const auto known = by_address_.find(address.value); known != by_address_.end()) {
        return known->second;
    }
    std::vector<std::size_t> found;
    for (int zeros = sorted_.empty() ? 64 : key_of(sorted_.front()).first; zeros < 64; ++zeros) {
        const RuntimeAddress lowest{address.value - std::min(address.value, UINT64_MAX >> zeros)};
        std::copy_if(std::ranges::lower_bound(sorted_, std::pair(zeros, lowest), {}, key_of),
                     std::ranges::upper_bound(sorted_, std::pair(zeros, address), {}, key_of),
                     std::back_inserter(found), [&](std::size_t index) {
                         return address < functions_[index].start + functions_[index].size;
                     });
    }
    std::ranges::sort(found, {}, [this](std::size_t index) {
        return std::tuple(functions_[index].latest, !functions_[index].name.empty(), index);
    });
    constexpr std::size_t max_cached = std::size_t{1} << 24U;
    if (found.size() * by_address_.size() > max_cached) {
        by_address_.clear();
    }
    return by_address_[address.value] = std::move(found);
}

const GeneratedFunction* CodeHistory::function_at(RuntimeAddress address, Nanoseconds from, Nanoseconds to) {
    const std::vector<std::size_t>& all = all_at(address);
    const auto latest_of = [this](std::size_t index) { return functions_[index].latest; };
    const auto later = std::ranges::upper_bound(all, from, {}, latest_of);
    const GeneratedFunction* last = later != all.begin() ? &functions_[later[-1]] : nullptr;
    const GeneratedFunction* next = later != all.end() ? &functions_[*later] : nullptr;
    const auto chunk = changes_.find(CodeChange::chunk_of(address).value);
    const std::span changes = chunk != changes_.end() ? chunk->second : std::span<const CodeChange>();

    const GeneratedFunction* found = last;
    if (last == nullptr || was_replaced(*last, next, changes, to)) {
        // Some runtimes report code only after it has run.
        found = next != nullptr && !has_changed(*next, changes, from, next->latest) ? next : nullptr;
    }
    const bool is_in_doubt =
        found == nullptr || found->name.empty() || std::any_of(later, all.end(), [&](std::size_t index) {
            const GeneratedFunction& other = functions_[index];
            return (other.earliest <= to || other.latest == found->latest) && other.name != found->name;
        });
    if (is_in_doubt) {
        return nullptr;
    }
    // A perf map may have repeated what a jitdump said, without the lines.
    const GeneratedFunction* before =
        found == last && later - all.begin() > 1 ? &functions_[later[-2]] : found;
    return !found->lines && before->start == found->start && before->size == found->size &&
                   before->name == found->name
               ? before
               : found;
}

std::size_t GeneratedPlaces::index_of(const std::string& key, Symbol function) {
    const auto [entry, is_new] = by_name_.try_emplace(key, functions_.size());
    if (is_new) {
        functions_.push_back(std::move(function));
    }
    return entry->second;
}

std::uint32_t GeneratedPlaces::index_of(const std::string& file) {
    const auto [entry, is_new] = by_file_.try_emplace(file, files_.size());
    if (is_new) {
        files_.push_back(file);
    }
    return entry->second;
}

FileOffset GeneratedPlaces::offset_of(const Place& place) {
    const auto [known, is_new] = offsets_.try_emplace(place, places_.size());
    if (is_new) {
        places_.push_back(place);
    }
    return {known->second};
}

FileOffset GeneratedPlaces::offset_of(RuntimeAddress address, const GeneratedFunction* function) {
    Place place{address};
    if (function != nullptr) {
        place.function =
            index_of(function->name, {ElfAddress{function->start.value}, function->size, function->name});
    }
    if (function != nullptr && function->lines) {
        const GeneratedLines& table = *function->lines;
        const auto row = static_cast<std::size_t>(
            std::ranges::upper_bound(table.offsets, address - function->start) - table.offsets.begin() - 1);
        if (row < std::min(table.lines.size(), table.file_indexes.size()) &&
            table.file_indexes[row] < table.files.size()) {
            place.file = index_of(table.files[table.file_indexes[row]]);
            place.line = static_cast<std::uint32_t>(table.lines[row]);
        }
    }
    return offset_of(place);
}

FileOffset GeneratedPlaces::offset_of(const SourceFunction& function, std::uint32_t line,
                                      const std::string& file) {
    Place place{.address{line}, .file = index_of(file), .line = line};
    if (!function.name.empty()) {
        // A file can have many functions of one name, such as <lambda>.
        place.function = index_of(fmt::format("{} {}", function.first_line, function.name),
                                  {ElfAddress{function.first_line}, 0, function.name});
    }
    return offset_of(place);
}

const Symbol* GeneratedPlaces::function_at(FileOffset offset) const {
    const std::size_t function = places_.at(offset.value).function;
    return function == unknown ? nullptr : &functions_[function];
}

std::optional<SourceLine> GeneratedPlaces::line_at(FileOffset offset) const {
    const Place& place = places_.at(offset.value);
    return place.line != 0 ? std::optional(SourceLine{files_[place.file], place.line}) : std::nullopt;
}

}  // namespace op
