#include "pp/annotate/disassembly.h"

#include <algorithm>

namespace op {
namespace {

/// Code may jump over LOCK or REP, and assembly may have one on a line of its own.
bool is_separable_prefix(char byte) {
    return byte == '\xf0' || byte == '\xf3';
}

/// Decodes from offset `from` until `to`, or until the first bytes that are no instruction. Empty if it
/// overshoots `to`, a known boundary, since none of the run can then be trusted.
std::vector<Instruction> decode_run(Decoder& decoder, std::string_view code, ElfAddress start,
                                    std::size_t from, std::size_t to) {
    std::vector<Instruction> run;
    while (from < to) {
        std::optional<Instruction> next = decoder.decode(code.substr(from), start + from);
        if (!next || (from + 1 == to && next->size > 1 && is_separable_prefix(code[from]))) {
            break;
        }
        from += next->size;
        run.push_back(std::move(*next));
    }
    if (from > to) {
        run.clear();
    }
    return run;
}

}  // namespace

std::vector<Instruction> disassemble(Decoder& decoder, std::string_view code, ElfAddress start,
                                     const std::set<ElfAddress>& anchors) {
    constexpr std::size_t bytes_on_a_line = 8;
    std::vector<Instruction> instructions;
    std::set<std::size_t> targets;  // Of the branches so far. Decoding can resume there.
    std::set<std::size_t> boundaries{code.size()};
    for (const ElfAddress anchor : anchors) {
        boundaries.insert(anchor > start ? anchor - start : 0);
    }
    for (std::size_t at = 0; at < code.size();) {
        const std::size_t end = *boundaries.upper_bound(at);
        for (Instruction& instruction : decode_run(decoder, code, start, at, end)) {
            at += instruction.size;
            if (instruction.target) {
                targets.insert(*instruction.target - start);
            }
            instructions.push_back(std::move(instruction));
        }
        const auto target = targets.upper_bound(at);
        const std::size_t resume = target != targets.end() ? std::min(*target, end) : end;
        while (at < resume) {
            instructions.push_back(
                undecoded(start + at, code.substr(at, std::min(bytes_on_a_line, resume - at))));
            at += instructions.back().size;
        }
    }
    return instructions;
}

}  // namespace op
