// A session's folder while it is being written.
#pragma once

#include "libop/files/directory.h"
#include "libop/files/free_space.h"
#include "libop/writer/block_sink.h"

#include <set>

namespace op {

/// Tells the directory that holds a session's folder from any other, on any machine. So a recording that has
/// it was neither copied nor imported there, and its user ids are this machine's. Empty if it cannot be had.
[[nodiscard]] std::string directory_id_of(const Directory& session);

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
    [[nodiscard]] std::string directory_id() const override { return directory_id_of(folder_); }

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
