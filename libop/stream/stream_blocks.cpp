#include "libop/stream/stream_blocks.h"

#include "libop/base/error.h"
#include "libop/reader/reading_budget.h"

#include <fmt/format.h>

namespace op {
namespace {

void expect_header(std::string_view bytes, const std::string& name) {
    if (is_file_header(bytes, name)) {
        return;
    }
    if (file_header().starts_with(bytes)) {
        throw Error(fmt::format("{} ends before its first recording is described", name),
                    "Nothing was recorded into it. See what operf said.");
    }
    throw Error(fmt::format("{} is not a stream of opkin's", name),
                "Give what 'operf --stream' or 'perf record' wrote, uncompressed and with nothing before it. "
                "Over ssh, leave out -t.");
}

}  // namespace

std::vector<Damage> read_streamed_blocks(StreamInput& input, const std::function<void()>& begin,
                                         const std::function<bool(const Block&)>& visit) {
    constexpr std::size_t max_damage_reports = 100;
    const std::string& name = input.name();
    expect_header(input.peek(file_header_size), name);
    std::vector<Damage> damage;
    bool in_damage = false;
    std::uint64_t failed_bytes = 0;
    std::string expanded;
    ReadingBudget budget;
    while (!input.peek(1).empty()) {
        const std::uint64_t offset = input.offset();
        // A damaged block may contain a symbol table, whose own file header does not start a new stream.
        if (!in_damage && is_file_header(input.peek(file_header_size), name)) {
            input.skip(file_header_size);
            begin();
            continue;
        }
        const std::size_t size = size_of_block(input.peek(block_header_size)).value_or(0);
        const std::optional<Block> block =
            size != 0 ? decode_block(input.peek(size), expanded) : std::nullopt;
        if (block && block->kind > last_block_kind && !block->skippable) {
            throw unknown_block(*block, name, offset);
        }
        if (block) {
            budget.charge(
                {.kind = block->kind, .payload = block->payload, .stored_size = size, .offset = offset},
                name);
        }
        const bool is_bad = !block || (block->kind <= last_block_kind && !visit(*block));
        if (is_bad && !in_damage && damage.size() < max_damage_reports) {
            const bool is_cut =
                input.peek(std::max(size, block_header_size)).size() < std::max(size, block_header_size);
            damage.push_back({.offset = offset, .is_torn = is_cut});
        }
        in_damage = is_bad;
        // After a bad block, look for the next at every byte. Limit the failed checksums, or overlapping fake
        // headers would make that quadratic.
        failed_bytes += block ? 0 : size;
        const bool is_over_limit = failed_bytes > 2 * offset + 4 * max_payload_size;
        input.skip(block || (is_over_limit && size != 0) ? input.peek(size).size() : 1);
    }
    if (in_damage) {
        damage.back().reaches_end = true;
    }
    return damage;
}

}  // namespace op
