// Boils the unwind data for an address down to a small rule, once for all processes that map its image.
#pragma once

#include "daemon/unwind/frame_rule.h"
#include "daemon/unwind/image_code.h"

#include <tsl/robin_map.h>

#include <deque>
#include <list>
#include <map>

namespace op {

class RuleCache {
public:
    explicit RuleCache(Host& host);

    /// `offset` is that of the program counter itself. Null until rule_at() has been asked for it.
    [[nodiscard]] const FrameRule* known_rule(const MappedImage& image, FileOffset offset,
                                              Arrival arrival) const {
        const auto found = rules_.find(Key(image, offset, arrival));
        return found != rules_.end() ? &found->second : nullptr;
    }
    [[nodiscard]] FrameRule rule_at(const ImageRef& image, FileOffset offset, Arrival arrival);

    /// What the instruction before a possible return address could be.
    struct CodeBefore {
        CallKind call = CallKind::none;
        bool is_system_call = false;
    };
    /// Null until code_before() has been asked for it.
    [[nodiscard]] const CodeBefore* known_code_before(const MappedImage& image, FileOffset offset) const;
    [[nodiscard]] CodeBefore code_before(const ImageRef& image, FileOffset offset);

    /// The arguments of find_go_call_site().
    struct GoSwitch {
        FileOffset callee;
        FileOffset own;
        FileOffset beyond_caller;
    };
    /// Its result, as a distance from `own`.
    [[nodiscard]] std::optional<std::int64_t> go_call_site(const ImageRef& image, const GoSwitch& frames);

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

    FrameRule rule_of(std::optional<FrameRow> row, const Architecture& architecture);
    FrameRule rule_from(ImageCode& code, const ImageRef& image, FileOffset offset, Arrival arrival);
    /// Null if the image cannot be read.
    ImageCode* code_of(const ImageRef& image);

    Host* host_;
    tsl::robin_map<Key, FrameRule, Hash> rules_;
    tsl::robin_map<Key, CodeBefore, Hash> calls_;
    std::map<std::tuple<std::uint64_t, FileOffset, FileOffset, FileOffset>, std::optional<std::int64_t>>
        go_call_sites_;
    std::deque<FrameRow> rows_;
    std::list<ImageCode> images_;  ///< The last used comes first.
};

}  // namespace op
