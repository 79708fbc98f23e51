#include "libop/store/generated_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

namespace op {

std::string anonymous_label(std::string_view name, std::uint32_t pid, RuntimeAddress start,
                            RuntimeAddress end) {
    return fmt::format("{} (tgid:{} range:{:#x}-{:#x})", name, pid, start.value, end.value - 1);
}

void CodeHistory::add(GeneratedFunction function) {
    if (const auto moved = last_by_start_.find(function.moved_from.value);
        function.name.empty() && moved != last_by_start_.end()) {
        function.name = functions_[moved->second].name;
    }
    last_by_start_[function.start.value] = functions_.size();
    functions_.push_back(std::move(function));
}

const std::vector<std::size_t>& CodeHistory::all_at(RuntimeAddress address) {
    const auto start_of = [this](std::size_t index) { return functions_[index].start; };
    const auto end_of = [this](std::size_t index) {
        return functions_[index].start + functions_[index].size;
    };
    if (by_start_.size() != functions_.size()) {
        by_start_.resize(functions_.size());
        std::iota(by_start_.begin(), by_start_.end(), 0);
        std::ranges::sort(by_start_, {}, start_of);
        farthest_end_.clear();
        for (const std::size_t index : by_start_) {
            farthest_end_.push_back(
                std::max(end_of(index), farthest_end_.empty() ? RuntimeAddress{} : farthest_end_.back()));
        }
        by_address_.clear();
    }
    const auto [entry, is_new] = by_address_.try_emplace(address.value);
    if (is_new) {
        auto position = static_cast<std::size_t>(std::ranges::upper_bound(by_start_, address, {}, start_of) -
                                                 by_start_.begin());
        while (position-- > 0 && farthest_end_[position] > address) {
            if (end_of(by_start_[position]) > address) {
                entry->second.push_back(by_start_[position]);
            }
        }
        std::ranges::sort(entry->second, {}, [this](std::size_t index) {
            return std::tuple(functions_[index].latest, !functions_[index].name.empty(), index);
        });
    }
    return entry->second;
}

const GeneratedFunction* CodeHistory::function_at(RuntimeAddress address, Nanoseconds from, Nanoseconds to) {
    // The first holds from the beginning: some runtimes tell of code only after it has begun to run.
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
    const auto [first, last] = by_address_.equal_range(address.value);
    const auto known = std::find_if(
        first, last, [&](const auto& entry) { return places_[entry.second].function == place.function; });
    if (known != last) {
        return {known->second};
    }
    by_address_.emplace(address.value, places_.size());
    places_.push_back(place);
    return {places_.size() - 1};
}

const Symbol* GeneratedPlaces::function_at(FileOffset offset) const {
    const std::size_t function = places_.at(offset.value).function;
    return function == unknown ? nullptr : &functions_[function];
}

}  // namespace op
