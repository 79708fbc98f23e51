#include "daemon/unwind/rule_cache.h"

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t max_rules = 189'000;  ///< With those of one more walk, they fit in 2^18 buckets.
constexpr std::size_t max_rows = 4'000;
constexpr std::size_t max_images = 128;
constexpr std::size_t max_table_bytes = std::size_t{24} << 20U;

}  // namespace

std::optional<FrameRule> compact_rule(const FrameRow& row, unsigned word) {
    const std::int64_t size = word;
    const RegisterRule& return_address = row.registers[x86::program_counter];
    if (row.is_signal_frame || row.cfa.kind != RegisterRule::Kind::from_register ||
        !std::in_range<std::int32_t>(row.cfa.offset) ||
        return_address.kind != RegisterRule::Kind::saved_at_offset || return_address.offset != -size ||
        row.registers[x86::stack_pointer].kind != RegisterRule::Kind::same) {
        return std::nullopt;
    }
    FrameRule rule{.kind = FrameRule::Kind::offsets,
                   .cfa_register = row.cfa.base,
                   .cfa_offset = static_cast<std::int32_t>(row.cfa.offset)};
    for (std::size_t index = 0; index < x86::preserved.size(); ++index) {
        const RegisterRule& saved = row.registers.at(x86::preserved.at(index));
        if (saved.kind == RegisterRule::Kind::saved_at_offset && saved.offset < 0 &&
            saved.offset >= -UINT8_MAX * size && saved.offset % size == 0) {
            rule.saved_mask |= static_cast<std::uint8_t>(1U << index);
            rule.saved_at.at(index) = static_cast<std::uint8_t>(-saved.offset / size);
        } else if (saved.kind != RegisterRule::Kind::same && saved.kind != RegisterRule::Kind::undefined) {
            return std::nullopt;
        }
    }
    return rule;
}

RuleCache::RuleCache(Host& host) : host_(&host) {
    rules_.max_load_factor(0.8F);
}

ImageCode* RuleCache::code_of(const ImageRef& image) {
    if (const auto known = std::ranges::find(images_, image->identity, &ImageCode::identity);
        known != images_.end()) {
        images_.splice(images_.begin(), images_, known);
        return images_.front().load(image) ? &images_.front() : nullptr;
    }
    const bool is_loaded = images_.emplace_front(*host_, image->identity).load(image);
    // The first few stay whatever their size, or one stack could load them over and over.
    constexpr std::size_t min_images = 8;
    std::size_t count = 0;
    std::size_t bytes = 0;
    images_.remove_if([&](const ImageCode& code) {
        bytes += code.bytes_held();
        return ++count > max_images || (count > min_images && bytes > max_table_bytes);
    });
    return is_loaded ? &images_.front() : nullptr;
}

FrameRule RuleCache::rule_from(ImageCode& code, const ImageRef& image, FileOffset offset, Arrival arrival) {
    const std::uint64_t back = arrival == Arrival::interrupted ? 0 : 1;
    const std::optional<ElfAddress> within = code.address_of(FileOffset{offset.value - back});
    if (!within) {
        return {};
    }
    const ElfAddress address = *within + back;
    std::optional<FrameEntry> entry = code.find_entry(image, *within);
    if (!entry && code.has_failed()) {
        return {.kind = FrameRule::Kind::no_image};
    }
    // A handler returns to the very start of its signal frame's code, and not every table allows for that.
    const std::optional<FrameEntry> own =
        arrival == Arrival::call ? code.find_entry(image, address) : std::nullopt;
    const bool starts_signal_code = own && own->common->is_signal_frame && own->range.start == address;
    entry = starts_signal_code ? own : entry;
    std::optional<FrameRow> row =
        entry ? row_at(*entry, starts_signal_code ? address : *within, code.address_size())
              : x86::row_from_code(code.reader(image), address, arrival == Arrival::call);
    FrameRule rule;
    if (row) {
        const std::optional<FrameRule> compact = compact_rule(*row, code.address_size());
        const bool is_outermost = row->registers[x86::program_counter].kind == RegisterRule::Kind::undefined;
        rule = compact.value_or(
            FrameRule{.kind = is_outermost ? FrameRule::Kind::outermost : FrameRule::Kind::row});
        rule.is_signal_frame = row->is_signal_frame;
        rule.is_guess = !entry && !row->is_signal_frame;
        rule.needs_aligned_cfa = row->needs_aligned_cfa;
        if (rule.kind == FrameRule::Kind::row) {
            rule.cfa_offset = static_cast<std::int32_t>(rows_.size());
            rows_.push_back(std::move(*row));
        }
    }
    return !entry && code.has_failed() ? FrameRule{.kind = FrameRule::Kind::no_image} : rule;
}

const FrameRule& RuleCache::compile(const ImageRef& image, FileOffset offset, Arrival arrival) {
    static constexpr FrameRule unavailable{.kind = FrameRule::Kind::no_image};
    ImageCode* code = image->file ? code_of(image) : nullptr;
    const FrameRule rule = code != nullptr ? rule_from(*code, image, offset, arrival) : unavailable;
    return rule.kind == FrameRule::Kind::no_image ? unavailable : rules_[Key(*image, offset, arrival)] = rule;
}

x86::CallKind RuleCache::call_before(const ImageRef& image, FileOffset offset, Arrival arrival) {
    const Key key(*image, offset, arrival);
    if (const auto known = calls_.find(key); known != calls_.end()) {
        return known->second;
    }
    ImageCode* code = image->file ? code_of(image) : nullptr;
    if (code == nullptr) {
        return x86::CallKind::none;
    }
    const std::optional<ElfAddress> within = code->address_of(FileOffset{offset.value - 1});
    const auto decode = arrival == Arrival::call ? x86::call_before : x86::system_call_before;
    const x86::CallKind kind = within ? decode(code->reader(image), *within + 1) : x86::CallKind::none;
    return code->has_failed() ? kind : calls_[key] = kind;
}

void RuleCache::trim() {
    if (rules_.size() + calls_.size() > max_rules || rows_.size() > max_rows) {
        rules_.clear();
        calls_.clear();
        rows_.clear();
    }
}

}  // namespace op
