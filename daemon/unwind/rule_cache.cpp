#include "daemon/unwind/rule_cache.h"

#include "daemon/system/descriptor_budget.h"
#include "libop/base/file_io.h"
#include "libop/elf/debug_file.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t most_rules = 189'000;  ///< With those of one more walk, they fit in 2^18 buckets.
constexpr std::size_t most_rows = 4'000;
constexpr std::size_t most_table_bytes = std::size_t{24} << 20U;

}  // namespace

class RuleCache::ImageTables {
public:
    ImageTables(std::uint32_t id, std::unique_ptr<ElfFile> file, const TrackedImage& image)
        : id_(id),
          file_(std::move(file)),
          search_{image.info.path, {"/", fmt::format("/proc/{}/root", image.mapped_by)}},
          eh_frame_(*file_, FrameTable::Kind::eh_frame) {}

    [[nodiscard]] std::uint32_t id() const { return id_; }
    [[nodiscard]] const ElfFile& file() const { return *file_; }
    [[nodiscard]] std::size_t bytes_held() const {
        return eh_frame_.bytes_held() + (debug_frame_ ? debug_frame_->bytes_held() : 0);
    }

    std::optional<FrameEntry> find(ElfAddress address) {
        const std::optional<FrameEntry> entry = eh_frame_.find(address);
        return entry ? entry : debug_frame().find(address);
    }

private:
    const FrameTable& debug_frame() {
        if (!debug_frame_) {
            const bool has_own = file_->find_debug_section(".debug_frame") != nullptr;
            const std::unique_ptr<ElfFile> other = has_own ? nullptr : find_debug_file(*file_, search_);
            return debug_frame_.emplace(other ? *other : *file_, FrameTable::Kind::debug_frame);
        }
        return *debug_frame_;
    }

    std::uint32_t id_;
    std::unique_ptr<ElfFile> file_;
    DebugSearch search_;
    FrameTable eh_frame_;
    std::optional<FrameTable> debug_frame_;
};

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

RuleCache::RuleCache() {
    rules_.max_load_factor(0.8F);
}

RuleCache::~RuleCache() = default;

RuleCache::ImageTables* RuleCache::tables_of(std::uint32_t id, const TrackedImage& image) {
    if (const auto known = std::ranges::find(tables_, id, &ImageTables::id); known != tables_.end()) {
        tables_.splice(tables_.begin(), tables_, known);
        return &tables_.front();
    }
    std::unique_ptr<ElfFile> file = image.file ? ElfFile::open(descriptor_path(image.file.get())) : nullptr;
    if (!file) {
        return nullptr;
    }
    tables_.emplace_front(id, std::move(file), image);
    // The first few stay whatever their size, or one stack could load them over and over.
    constexpr std::size_t fewest = 8;
    const std::size_t most_open_images = most_files_for_unwinding();
    std::size_t count = 0;
    std::size_t bytes = 0;
    tables_.remove_if([&](const ImageTables& tables) {
        bytes += tables.bytes_held();
        return ++count > most_open_images || (count > fewest && bytes > most_table_bytes);
    });
    return &tables_.front();
}

FrameRule RuleCache::rule_from(ImageTables& tables, FileOffset offset, Arrival arrival) {
    const ElfFile& file = tables.file();
    const std::uint64_t back = arrival == Arrival::interrupted ? 0 : 1;
    const std::optional<ElfAddress> within = file.address_of(FileOffset{offset.value - back});
    if (!within) {
        return {};
    }
    const ElfAddress address = *within + back;
    std::optional<FrameEntry> entry = tables.find(*within);
    // A handler returns to the very start of its signal frame's code, and not every table allows for that.
    const std::optional<FrameEntry> own = arrival == Arrival::call ? tables.find(address) : std::nullopt;
    const bool starts_signal_code = own && own->common->is_signal_frame && own->range.start == address;
    entry = starts_signal_code ? own : entry;
    std::optional<FrameRow> row =
        entry ? row_at(*entry, starts_signal_code ? address : *within, file.address_size())
              : x86::row_from_code(file, address, arrival == Arrival::call);
    FrameRule rule;
    if (row) {
        const std::optional<FrameRule> compact = compact_rule(*row, file.address_size());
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
    rule.call_before = arrival == Arrival::call ? x86::call_before(file, address) : x86::CallKind::none;
    return rule;
}

const FrameRule& RuleCache::compile(const Key& key, const TrackedImage& image) {
    ImageTables* tables = tables_of(key.image, image);
    if (tables == nullptr) {
        static constexpr FrameRule unavailable{.kind = FrameRule::Kind::no_image};
        return unavailable;
    }
    return rules_[key] = rule_from(*tables, FileOffset{key.offset}, key.arrival);
}

void RuleCache::trim() {
    if (rules_.size() > most_rules || rows_.size() > most_rows) {
        rules_.clear();
        rows_.clear();
    }
}

void RuleCache::clear() {
    rules_ = {};
    rows_.clear();
    tables_.clear();
}

}  // namespace op
