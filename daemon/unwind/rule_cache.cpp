#include "daemon/unwind/rule_cache.h"

#include "daemon/unwind/go_stacks.h"

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t max_rules = 189'000;  ///< With those of one more walk, they fit in 2^18 buckets.
constexpr std::size_t max_rows = 8'000;
constexpr std::size_t max_images = 128;
constexpr std::size_t max_table_bytes = std::size_t{24} << 20U;

}  // namespace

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

FrameRule RuleCache::rule_of(std::optional<FrameRow> row, const Architecture& architecture) {
    if (!row) {
        return {};
    }
    if (row->registers[reg::program_counter].kind == RegisterRule::Kind::undefined) {
        return {.kind = FrameRule::Kind::outermost};
    }
    if (const std::optional<FrameRule> compact = compact_rule(*row, architecture)) {
        return *compact;
    }
    const FrameRule rule{.kind = FrameRule::Kind::row,
                         .evidence = row->evidence,
                         .is_signal_frame = row->is_signal_frame,
                         .cfa_offset = static_cast<std::int32_t>(rows_.size())};
    rows_.push_back(std::move(*row));
    return rule;
}

FrameRule RuleCache::rule_from(ImageCode& code, const ImageRef& image, FileOffset offset, Arrival arrival) {
    const std::uint64_t back = arrival == Arrival::interrupted ? 0 : 1;
    const std::optional<ElfAddress> within = code.address_of(FileOffset{offset.value - back});
    if (!within) {
        return {};
    }
    const ElfAddress address = *within + back;
    const Architecture& architecture = code.architecture();
    const UnwindTable& table = code.table();
    const CodeReader reader = code.reader(image);
    if (table.go && table.go->find(*within) != nullptr) {
        return go_rule(*table.go, architecture, reader, *within, arrival);
    }
    // A handler or a fiber returns to the very start of some code, and not every table allows for that.
    std::optional<FrameEntry> entry = table.frames.find(*within);
    const std::optional<FrameEntry> own =
        arrival == Arrival::call ? table.frames.find(address) : std::nullopt;
    const bool starts_entry = own && own->range.start == address;
    if (starts_entry && own->common->is_signal_frame) {
        return rule_of(row_at(*own, address, architecture), architecture);
    }
    if (std::optional<FrameRow> row =
            entry ? std::nullopt : architecture.signal_return_row(reader, address)) {
        return rule_of(std::move(row), architecture);
    }
    if (arrival == Arrival::call && (!entry || starts_entry) &&
        architecture.is_stack_start(reader, address)) {
        return {.kind = FrameRule::Kind::outermost,
                .is_planted = starts_entry || architecture.call_before(reader, address) == CallKind::none};
    }
    const bool may_be_go = !entry && table.is_unknown_go;
    entry = entry ? entry : code.find_debug_entry(image, *within);
    FrameRule rule = rule_of(entry ? row_at(*entry, *within, architecture)
                                   : architecture.row_from_code(reader, address, arrival == Arrival::call),
                             architecture);
    if (may_be_go) {  // Its .debug_frame does not describe the switches between stacks.
        rule.evidence = std::max(rule.evidence, Evidence::return_path);
    }
    return !entry && code.has_failed() ? FrameRule{.kind = FrameRule::Kind::no_image} : rule;
}

FrameRule RuleCache::rule_at(const ImageRef& image, FileOffset offset, Arrival arrival) {
    if (const FrameRule* known = known_rule(*image, offset, arrival)) {
        return *known;
    }
    static constexpr FrameRule unavailable{.kind = FrameRule::Kind::no_image};
    ImageCode* code = image->file ? code_of(image) : nullptr;
    const FrameRule rule = code != nullptr ? rule_from(*code, image, offset, arrival) : unavailable;
    return rule.kind == FrameRule::Kind::no_image ? unavailable : rules_[Key(*image, offset, arrival)] = rule;
}

const RuleCache::CodeBefore* RuleCache::known_code_before(const MappedImage& image, FileOffset offset) const {
    const auto known = calls_.find(Key(image, offset, Arrival::call));
    return known != calls_.end() ? &known->second : nullptr;
}

RuleCache::CodeBefore RuleCache::code_before(const ImageRef& image, FileOffset offset) {
    if (const CodeBefore* known = known_code_before(*image, offset)) {
        return *known;
    }
    ImageCode* code = image->file ? code_of(image) : nullptr;
    if (code == nullptr) {
        return {};
    }
    CodeBefore found;
    if (const std::optional<ElfAddress> within = code->address_of(FileOffset{offset.value - 1})) {
        const CodeReader reader = code->reader(image);
        found = {code->architecture().call_before(reader, *within + 1),
                 code->architecture().follows_system_call(reader, *within + 1)};
    }
    return code->has_failed() ? found : calls_[Key(*image, offset, Arrival::call)] = found;
}

std::optional<std::int64_t> RuleCache::go_call_site(const ImageRef& image, const GoSwitch& frames) {
    const auto key = std::tuple(image->identity, frames.callee, frames.own, frames.beyond_caller);
    if (const auto known = go_call_sites_.find(key); known != go_call_sites_.end()) {
        return known->second;
    }
    ImageCode* code = image->file ? code_of(image) : nullptr;
    const std::optional<ElfAddress> own = code != nullptr ? code->address_of(frames.own) : std::nullopt;
    if (!own || !code->table().go) {
        return std::nullopt;
    }
    const auto address_of = [&](FileOffset offset) {
        return code->address_of(offset).value_or(ElfAddress{});
    };
    const std::optional<ElfAddress> site =
        find_go_call_site(*code->table().go, code->reader(image), address_of(frames.callee), *own,
                          address_of(frames.beyond_caller));
    const auto distance = site ? std::optional(static_cast<std::int64_t>(*site - *own)) : std::nullopt;
    return code->has_failed() ? distance : go_call_sites_[key] = distance;
}

void RuleCache::trim() {
    if (rules_.size() + calls_.size() > max_rules || rows_.size() + go_call_sites_.size() > max_rows) {
        rules_.clear();
        calls_.clear();
        rows_.clear();
        go_call_sites_.clear();
    }
}

}  // namespace op
