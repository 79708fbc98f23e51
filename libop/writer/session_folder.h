// Writes a session's files, such as those in samples/current/.
#pragma once

#include "libop/files/directory.h"
#include "libop/files/free_space.h"
#include "libop/writer/block_sink.h"

#include <set>

namespace op {

/// A globally unique id for the session's parent directory, or empty on failure. If a recording's stored id
/// matches, it was made here and not copied or imported, so its user ids are valid on this machine.
[[nodiscard]] std::string directory_id_of(const Directory& session);

/// The caller holds the session directory's lock, so there is only one for a session. While it exists,
/// readers treat the last recording as still running.
class SessionFolder : public BlockSink {
public:
    explicit SessionFolder(Directory dir, SpaceUse use = SpaceUse::unlimited);
    ~SessionFolder() override;

    std::uint64_t append(const std::string& file_name, std::string_view blocks) override;
    void reserve_space(const std::string& file_name, std::uint64_t bytes) override;
    [[nodiscard]] std::uint32_t next_recording() const override;
    [[nodiscard]] bool was_removed() const override;
    [[nodiscard]] std::string directory_id() const override { return directory_id_of(dir_); }

    [[nodiscard]] const Directory& folder() const { return dir_; }
    /// Call after a rename, so that messages give the new path.
    void renamed_to(std::string path) { dir_.set_path(std::move(path)); }

    /// The disk space used by append() so far.
    [[nodiscard]] std::uint64_t growth() const { return growth_; }

private:
    Directory dir_;
    UniqueFd manifest_lock_;
    std::set<std::string> reserved_;
    std::uint64_t growth_ = 0;
    SpaceBudget space_;
};

}  // namespace op
