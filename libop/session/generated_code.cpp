#include "libop/session/generated_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

namespace op {
namespace {

/// Finds the leaves below `node`, among the first `count`, that end after `address`. Each node of `tree` is
/// the maximum of its children, so that one huge function does not make every search visit all the others.
void add_leaves_past(RuntimeAddress address, const std::vector<RuntimeAddress>& tree, std::size_t node,
                     std::size_t count, std::vector<std::size_t>& found) {
    const std::size_t leaves = tree.size() / 2;
    if (count == 0 || tree[node] <= address) {
        return;
    }
    const std::size_t first_leaf = node * (leaves / std::bit_floor(node)) - leaves;
    if (first_leaf >= count) {
        return;
    }
    if (node >= leaves) {
        found.push_back(first_leaf);
        return;
    }
    add_leaves_past(address, tree, 2 * node, count, found);
    add_leaves_past(address, tree, 2 * node + 1, count, found);
}

}  // namespace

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
    const auto start_of = [this](std::size_t index) { return functions_[index].start; };
    const auto end_of = [this](std::size_t index) {
        return functions_[index].start + functions_[index].size;
    };
    if (by_start_.size() != functions_.size()) {
        by_start_.resize(functions_.size());
        std::iota(by_start_.begin(), by_start_.end(), 0);
        std::ranges::sort(by_start_, {}, start_of);
        const std::size_t leaves = std::bit_ceil(by_start_.size());
        farthest_end_.assign(2 * leaves, {});
        std::ranges::transform(by_start_, &farthest_end_[leaves], end_of);
        for (std::size_t node = leaves; --node > 0;) {
            farthest_end_[node] = std::max(farthest_end_[2 * node], farthest_end_[2 * node + 1]);
        }
        by_address_.clear();
    }
    if (const auto known = by_address_.find(address.value); known != by_address_.end()) {
        return known->second;
    }
    const auto started = static_cast<std::size_t>(std::ranges::upper_bound(by_start_, address, {}, start_of) -
                                                  by_start_.begin());
    std::vector<std::size_t> found;
    add_leaves_past(address, farthest_end_, 1, started, found);
    std::ranges::transform(found, found.begin(), [this](std::size_t leaf) { return by_start_[leaf]; });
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
