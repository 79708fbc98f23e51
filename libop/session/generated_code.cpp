#include "libop/session/generated_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

namespace op {

std::string anonymous_label(std::string_view name, std::uint32_t pid, RuntimeAddress start,
                            RuntimeAddress end) {
    return fmt::format("{} (tgid:{} range:{:#x}-{:#x})", name, pid, start.value, end.value - 1);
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
    // The first function counts from the beginning, since some runtimes report code only after it has run.
    const GeneratedFunction* found = nullptr;
    bool in_doubt = false;
    for (const std::size_t index : all_at(address)) {
        const GeneratedFunction& function = functions_[index];
        if (found == nullptr || function.latest <= from) {
            found = &function;
            in_doubt = false;
        } else if (function.earliest <= to) {
            in_doubt |= function.name != found->name;
        }
    }
    return found == nullptr || in_doubt || found->name.empty() ? nullptr : found;
}

FileOffset GeneratedPlaces::offset_of(RuntimeAddress address, const GeneratedFunction* function) {
    Place place{address};
    if (function != nullptr) {
        const auto [entry, is_new] = by_name_.try_emplace(function->name, functions_.size());
        if (is_new) {
            functions_.push_back({ElfAddress{function->start.value}, function->size, function->name});
        }
        place.function = entry->second;
    }
    const auto [known, is_new] = offsets_.try_emplace(place, places_.size());
    if (is_new) {
        places_.push_back(place);
    }
    return {known->second};
}

const Symbol* GeneratedPlaces::function_at(FileOffset offset) const {
    const std::size_t function = places_.at(offset.value).function;
    return function == unknown ? nullptr : &functions_[function];
}

}  // namespace op
