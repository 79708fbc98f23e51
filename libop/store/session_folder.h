// A session's folder while it is being written.
#pragma once

#include "libop/base/directory.h"
#include "libop/store/block_sink.h"
#include "libop/store/free_space.h"

#include <set>

namespace op {

/// One to a folder at a time: the caller holds the session directory's lock. While it lives, readers take
/// the last recording to be going on.
class SessionFolder : public BlockSink {
public:
    explicit SessionFolder(Directory folder, SpaceUse use = SpaceUse::unlimited);
    ~SessionFolder() override;

    std::uint64_t append(const std::string& file_name, std::string_view blocks) override;
    void reserve_room(const std::string& file_name, std::uint64_t bytes) override;
    [[nodiscard]] std::uint32_t next_recording() const override;
    [[nodiscard]] bool was_removed() const override;

    [[nodiscard]] const Directory& folder() const { return folder_; }
    /// So that messages give its new name.
    void renamed_to(Directory folder) { folder_ = std::move(folder); }

    /// The room that its appends have taken on disk.
    [[nodiscard]] std::uint64_t growth() const { return growth_; }

private:
    Directory folder_;
    UniqueFd manifest_lock_;
    std::set<std::string> reserved_;
    std::uint64_t growth_ = 0;
    SpaceBudget space_;
};

}  // namespace op
