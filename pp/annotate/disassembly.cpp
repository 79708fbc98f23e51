#include "pp/annotate/disassembly.h"

#include <algorithm>

namespace op {
namespace {

class Disassembler {
public:
    Disassembler(Decoder& decoder, std::string_view code, ElfAddress start)
        : decoder_(&decoder), code_(code), start_(start) {}

    /// `from` and `to` are offsets of known instruction boundaries.
    void cover(std::size_t from, std::size_t to) {
        while (from < to) {
            from = decode_run(from, to);
        }
    }

    std::vector<Instruction> take() { return std::move(instructions_); }

private:
    /// Returns the offset at which to continue.
    std::size_t decode_run(std::size_t from, std::size_t to) {
        const std::size_t first = instructions_.size();
        std::size_t at = from;
        while (at < to) {
            std::optional<Instruction> next = decoder_->decode(code_.substr(at), start_ + at);
            if (!next || (at + 1 == to && next->size > 1 && is_separable_prefix(code_[at]))) {
                break;
            }
            at += next->size;
            instructions_.push_back(std::move(*next));
        }
        if (at > to) {  // The run overshot a known boundary, so none of it can be trusted.
            instructions_.resize(first);
            at = from;
        }
        for (std::size_t i = first; i < instructions_.size(); ++i) {
            if (const std::optional<ElfAddress> target = instructions_[i].target) {
                targets_.insert(*target - start_);
            }
        }
        const auto target = targets_.upper_bound(at);
        const std::size_t resume = target != targets_.end() ? std::min(*target, to) : to;
        add_bytes(at, resume);
        return resume;
    }

    /// Code may jump over LOCK or REP, and assembly may have one on a line of its own.
    static bool is_separable_prefix(char byte) { return byte == '\xf0' || byte == '\xf3'; }

    void add_bytes(std::size_t from, std::size_t to) {
        constexpr std::size_t bytes_on_a_line = 8;
        for (; from < to; from += bytes_on_a_line) {
            instructions_.push_back(
                undecoded(start_ + from, code_.substr(from, std::min(bytes_on_a_line, to - from))));
        }
    }

    Decoder* decoder_;
    std::string_view code_;
    ElfAddress start_;
    std::vector<Instruction> instructions_;
    std::set<std::size_t> targets_;  ///< Branch targets seen so far, where decoding can resume.
};

}  // namespace

std::vector<Instruction> disassemble(Decoder& decoder, std::string_view code, ElfAddress start,
                                     const std::set<ElfAddress>& anchors) {
    Disassembler disassembler(decoder, code, start);
    std::size_t done = 0;
    for (const ElfAddress anchor : anchors) {
        if (anchor > start && anchor - start < code.size()) {
            disassembler.cover(done, anchor - start);
            done = anchor - start;
        }
    }
    disassembler.cover(done, code.size());
    return disassembler.take();
}

}  // namespace op
