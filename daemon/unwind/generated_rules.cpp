#include "daemon/unwind/generated_rules.h"

namespace op {

std::string GeneratedRules::bytes_at(const Sample& sample, const Mapping& mapping, RuntimeAddress address,
                                     std::size_t size) {
    constexpr std::uint64_t block_size = 16384;
    constexpr std::size_t max_blocks = 64;
    if (blocks_.size() >= max_blocks) {
        blocks_.clear();
    }
    // A jump may lead out of the mapping, and the memory just before that place may not be there.
    const bool is_inside = mapping.start <= address && address < mapping.end;
    const std::uint64_t alignment = is_inside ? block_size : StackCopy::page_size;
    const RuntimeAddress start = std::max(RuntimeAddress{address.value / alignment * alignment},
                                          is_inside ? mapping.start : RuntimeAddress{});
    Block& block = blocks_[{sample.task.pid, start}];
    if (block.read_at <= sample.time) {
        block.read_at = record_clock_now();
        block.bytes = host_->read_memory(sample.task, start, block_size + StackCopy::page_size);
    }
    return block.bytes.substr(std::min(address - start, block.bytes.size()), size);
}

FrameRule GeneratedRules::rule_at(const Sample& sample, const Mapping& mapping, const JitUnwindTables* tables,
                                  RuntimeAddress address, Arrival arrival) {
    constexpr std::size_t max_rules = 65536;
    constexpr std::size_t max_instructions = 2000;
    constexpr std::size_t checked_size = 32;
    const Architecture& architecture = Architecture::of(sample.stack->abi);
    const auto rule_of = [&](const std::optional<FrameRow>& row) {
        FrameRule rule = (row ? compact_rule(*row, architecture) : std::nullopt).value_or(FrameRule{});
        rule.evidence = std::max(rule.evidence, Evidence::return_path);  // Runtimes' tables are often wrong.
        return rule;
    };
    const RuntimeAddress within{address.value - (arrival == Arrival::interrupted ? 0 : 1)};
    if (const auto entry = tables != nullptr ? tables->find(within, sample.time) : std::nullopt) {
        return rule_of(row_at(*entry, {within.value}, architecture));
    }
    if (rules_.size() >= max_rules) {
        rules_.clear();
    }
    Known& known =
        rules_[{sample.task.pid, address.value, static_cast<std::uint64_t>(arrival), mapping.since}];
    if (sample.time < known.next_check) {
        return known.rule;
    }
    known.next_check = sample.time + second;
    const std::string bytes = bytes_at(sample, mapping, address, checked_size);
    // If the process has gone, the last rule stands.
    if (const std::size_t hash = std::hash<std::string>{}(bytes);
        !bytes.empty() && std::exchange(known.code_hash, hash) != hash) {
        const CodeReader code{architecture.word, {}, [&](ElfAddress from, std::size_t size) {
                                  return bytes_at(sample, mapping, {from.value}, size);
                              }};
        known.rule = rule_of(
            architecture.follow_to_return(code, {address.value}, arrival == Arrival::call, max_instructions));
    }
    return known.rule;
}

}  // namespace op
