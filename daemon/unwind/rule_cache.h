// Boils the unwind data for an address down to a small rule, once for all processes that map its image.
#pragma once

#include "daemon/unwind/frame_row.h"
#include "daemon/unwind/image_code.h"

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
    explicit RuleCache(Host& host);

    /// `offset` is that of the program counter itself. The rule is valid until the next call.
    [[nodiscard]] const FrameRule& rule_at(const ImageRef& image, FileOffset offset, Arrival arrival) {
        const auto found = rules_.find(Key(*image, offset, arrival));
        return found != rules_.end() ? found->second : compile(image, offset, arrival);
    }

    /// What the code before a possible return address could be, for a call or for a system call.
    [[nodiscard]] x86::CallKind call_before(const ImageRef& image, FileOffset offset,
                                            Arrival arrival = Arrival::call);

    [[nodiscard]] const FrameRow& row_of(const FrameRule& rule) const {
        return rows_[static_cast<std::size_t>(rule.cfa_offset)];
    }

    /// Keeps its memory bounded. Rules that were handed out become void.
    void trim();

private:
    struct Key {
        Key(const MappedImage& image, FileOffset offset, Arrival arrival)
            : identity(image.identity), place(offset.value << 2U | static_cast<unsigned>(arrival)) {}

        std::uint64_t identity;
        std::uint64_t place;

        friend bool operator==(const Key&, const Key&) = default;
    };

    struct Hash {
        std::size_t operator()(const Key& key) const {
            return ((key.place ^ key.identity) * 0x9e3779b97f4a7c15) >> 32U;
        }
    };

    const FrameRule& compile(const ImageRef& image, FileOffset offset, Arrival arrival);
    FrameRule rule_from(ImageCode& code, const ImageRef& image, FileOffset offset, Arrival arrival);
    /// Null if the image cannot be read.
    ImageCode* code_of(const ImageRef& image);

    Host* host_;
    tsl::robin_map<Key, FrameRule, Hash> rules_;
    tsl::robin_map<Key, x86::CallKind, Hash> calls_;
    std::deque<FrameRow> rows_;
    std::list<ImageCode> images_;  ///< The last used comes first.
};

}  // namespace op
