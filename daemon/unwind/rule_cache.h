// Boils the unwind data for an address down to a small rule, once for all processes that map its image.
#pragma once

#include "daemon/images/image.h"
#include "daemon/unwind/frame_row.h"

#include <tsl/robin_map.h>

#include <deque>
#include <list>

namespace op {

/// How control came to be at an address.
enum class Arrival : std::uint8_t {
    interrupted,
    system_call,  ///< As for a call, the instruction that matters is the one before.
    call,
};

struct FrameRule {
    enum class Kind : std::uint8_t {
        offsets,  ///< All is in this rule. The return address lies just below the CFA.
        row,      ///< `cfa_offset` is the index of a whole row.
        outermost,
        no_data,
        no_image,
    };

    Kind kind = Kind::no_data;
    x86::Register cfa_register = 0;
    x86::CallKind call_before = x86::CallKind::none;
    bool is_signal_frame = false;
    bool is_guess = false;  ///< It comes from the code, not from a table.
    bool needs_aligned_cfa = false;
    std::uint8_t saved_mask = 0;  ///< Which of x86::preserved are saved.
    std::int32_t cfa_offset = 0;
    std::array<std::uint8_t, x86::preserved.size()> saved_at{};  ///< In words below the CFA.
};

/// Empty if the row needs more than offsets.
[[nodiscard]] std::optional<FrameRule> compact_rule(const FrameRow& row, unsigned word);

class RuleCache {
public:
    RuleCache();
    RuleCache(const RuleCache&) = delete;
    RuleCache& operator=(const RuleCache&) = delete;
    ~RuleCache();

    /// `offset` is that of the program counter itself. `id` must stand for `image` until clear(). The rule is
    /// valid until the next call.
    [[nodiscard]] const FrameRule& rule_at(ImageId id, const TrackedImage& image, FileOffset offset,
                                           Arrival arrival) {
        const Key key{offset.value, number_of(id), arrival};
        const auto found = rules_.find(key);
        return found != rules_.end() ? found->second : compile(key, image);
    }

    [[nodiscard]] const FrameRow& row_of(const FrameRule& rule) const {
        return rows_[static_cast<std::size_t>(rule.cfa_offset)];
    }

    /// Keeps its memory bounded. Rules that were handed out become void.
    void trim();
    void clear();

private:
    struct Key {
        std::uint64_t offset = 0;
        std::uint32_t image = 0;
        Arrival arrival{};

        friend bool operator==(const Key&, const Key&) = default;
    };

    struct Hash {
        std::size_t operator()(const Key& key) const {
            return ((key.offset ^ (std::uint64_t{key.image} << 36U)) * 0x9e3779b97f4a7c15) >> 32U;
        }
    };

    class ImageTables;

    const FrameRule& compile(const Key& key, const TrackedImage& image);
    FrameRule rule_from(ImageTables& tables, FileOffset offset, Arrival arrival);
    ImageTables* tables_of(std::uint32_t id, const TrackedImage& image);

    tsl::robin_map<Key, FrameRule, Hash> rules_;
    std::deque<FrameRow> rows_;
    std::list<ImageTables> tables_;  ///< The last used comes first.
};

}  // namespace op
