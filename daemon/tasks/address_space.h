// Which image lies behind each executable address of one process.
//
// The kernel reports new mappings but not munmap, so the only sign that a range was reused is a later
// mapping landing on it. Add them in time order.
#pragma once

#include "daemon/images/mapping_set.h"

#include <optional>
#include <span>

namespace op {

/// Copy it to give a forked child its parent's mappings.
class AddressSpace {
public:
    void add(Mapping mapping);

    /// True once each time that the number of mappings has doubled, or half a minute has passed. Some may be
    /// stale by then.
    [[nodiscard]] bool is_due_for_review(Nanoseconds now);
    void forget_if(const std::function<bool(const Mapping&)>& is_stale);

    /// Null for an unmapped address. Valid until the next change.
    [[nodiscard]] const Mapping* find(RuntimeAddress address) const { return mappings_.find(address); }
    [[nodiscard]] const MappingSet& mappings() const { return mappings_; }
    /// It grows with each change to the mappings.
    [[nodiscard]] std::uint64_t version() const { return version_; }

    /// Parts of files that anonymous memory has covered. It may hold a copy of them, as on huge pages.
    [[nodiscard]] MappingSet& displaced() { return displaced_; }

    [[nodiscard]] bool has_had_anonymous_code() const { return has_had_anonymous_code_; }

    /// Those of its mappings. `examine` is first given each mapping of a file that it has yet to see.
    template <class Examine>
    std::span<const std::shared_ptr<LanguageRuntime>> runtimes(Examine examine) {
        if (!unexamined_ || !unexamined_->empty()) {
            find_runtimes(examine);
        }
        return runtimes_;
    }

private:
    static constexpr std::size_t min_reviewed = 256;

    void find_runtimes(const std::function<void(const Mapping&)>& examine);

    MappingSet mappings_;
    MappingSet displaced_;
    std::vector<std::shared_ptr<LanguageRuntime>> runtimes_;
    /// The starts of the mappings that have yet to be examined. Unset means all.
    std::optional<std::vector<RuntimeAddress>> unexamined_;
    std::size_t next_review_ = min_reviewed;
    std::optional<Nanoseconds> reviewed_at_;
    std::uint64_t version_ = 0;
    bool has_had_anonymous_code_ = false;
};

}  // namespace op
