#include "daemon/jit/code_watch.h"

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t max_chunks = 100'000;
constexpr int max_counted_changes = 24;
constexpr std::uint64_t watch_page_size = 4096;

/// Whether that byte is part of a jump, a call's target, or the inline cache before a call. Runtimes rewrite
/// these whenever some other function is compiled.
bool is_link(std::string_view code, std::size_t at) {
    const auto has = [&](std::size_t back, std::string_view bytes) {
        return back <= at && code.substr(at - back).starts_with(bytes);
    };
    for (std::size_t back = 0; back < 10; ++back) {
        const bool is_cache =
            back >= 2 && has(back, "\x48\xb8") && code.substr(at - back).find('\xe8', 10) == 10;
        if (is_cache || (back <= 4 && has(back, "\xe9")) || (back >= 1 && back <= 4 && has(back, "\xe8"))) {
            return true;
        }
    }
    return false;
}

std::optional<CodeChange> compare(RuntimeAddress chunk, std::string_view before, std::string_view page) {
    constexpr std::size_t max_patched = 16;
    const std::size_t offset = chunk.value % watch_page_size;
    CodeChange change;
    std::size_t count = 0;
    for (std::size_t index = 0; index < before.size(); ++index) {
        if (before[index] != page[offset + index] && !is_link(page, offset + index)) {
            change.start = count++ == 0 ? chunk + index : change.start;
            change.size = chunk + (index + 1) - change.start;
        }
    }
    change.is_replacement = count > max_patched;
    return count != 0 ? std::optional(change) : std::nullopt;
}

}  // namespace

void CodeWatch::note_samples(std::span<const RuntimeAddress> chunks) {
    if (chunks_.size() + chunks.size() > max_chunks) {
        std::erase_if(chunks_, [this](const auto& entry) { return is_near_name(entry.first); });
    }
    for (const RuntimeAddress start : chunks) {
        if (chunks_.size() < max_chunks && chunks_.try_emplace(start).second) {
            due_.push_back(start);
        } else if (const auto known = chunks_.find(start); known != chunks_.end()) {
            known->second.has_new_samples = true;
        }
        has_new_samples_ = true;
    }
}

void CodeWatch::note_name(const GeneratedFunction& function) {
    constexpr std::uint64_t max_size = 16 * watch_page_size;
    for (std::uint64_t offset = 0; offset < std::min(function.size, max_size); offset += watch_page_size) {
        named_pages_.insert((function.start + offset).value / watch_page_size);
    }
    const auto end = chunks_.lower_bound(function.start + function.size);
    for (auto chunk = chunks_.lower_bound(CodeChange::chunk_of(function.start));
         chunk != end && due_.size() < max_chunks; ++chunk) {
        due_.push_back(chunk->first);
    }
}

bool CodeWatch::is_near_name(RuntimeAddress start) const {
    return named_pages_.contains(start.value / watch_page_size);
}

bool CodeWatch::is_due(RuntimeAddress start, const Chunk& chunk, Nanoseconds now) const {
    // Code without a name may get one at any time, whether or not it still runs. Each change is stored, so
    // code that keeps changing is read less and less often.
    return (chunk.has_new_samples || !is_near_name(start)) &&
           now >= chunk.read_at + (millisecond << chunk.changes);
}

std::vector<CodeChange> CodeWatch::check(const ReadMemory& read, Nanoseconds now) {
    const bool is_round = has_new_samples_ && now >= next_round_;
    if (is_round) {
        for (auto& [start, chunk] : chunks_) {
            if (is_due(start, chunk, now)) {
                chunk.has_new_samples = false;
                due_.push_back(start);
            }
        }
        has_new_samples_ = false;
    }
    std::ranges::sort(due_);
    std::vector<CodeChange> changes;
    std::optional<RuntimeAddress> page_start;
    std::string page;
    std::uint64_t pages = 0;
    for (const RuntimeAddress start : std::exchange(due_, {})) {
        const std::uint64_t offset = start.value % watch_page_size;
        if (const RuntimeAddress own{start.value - offset}; std::exchange(page_start, own) != own) {
            page = read(own, watch_page_size);
            ++pages;
        }
        const auto found = chunks_.find(start);
        if (found == chunks_.end() || page.size() != watch_page_size) {
            continue;
        }
        Chunk& chunk = found->second;
        if (std::optional<CodeChange> change = compare(start, chunk.bytes, page)) {
            change->earliest = chunk.read_at;
            change->latest = now;
            changes.push_back(*change);
            chunk.changes = static_cast<std::uint8_t>(std::min(chunk.changes + 1, max_counted_changes));
        }
        chunk.bytes.assign(page, offset, CodeChange::chunk_size);
        chunk.read_at = now;
    }
    if (is_round) {  // A page takes about 2 µs and a chunk 0.2, so rounds cost about a hundredth of a CPU.
        next_round_ = now + std::max(20 * millisecond, (10 * pages + chunks_.size()) * millisecond / 50);
    }
    return changes;
}

}  // namespace op
