// SESSION-DIR as the recorder sees it: its lock, its sessions and its image store.
#pragma once

#include "libop/format/layout.h"
#include "libop/images/image_store.h"
#include "libop/writer/open_for_writing.h"

namespace op {

/// Marks a session directory as having a recorder. The kernel releases it however that one ends.
class RecorderLock {
public:
    /// Throws if another recorder holds it, or the directory cannot be written.
    explicit RecorderLock(const Directory& directory);
    ~RecorderLock();
    RecorderLock(const RecorderLock&) = delete;
    RecorderLock& operator=(const RecorderLock&) = delete;

    /// Whether the last holder was killed.
    [[nodiscard]] bool was_stale() const { return was_stale_; }

    /// Then another recorder can take the directory, or a new one of the same name.
    [[nodiscard]] bool was_removed() const { return is_unlinked(file_.get()); }

    /// The pid that holds the lock, if any does. 0 if it has not written its pid yet. For a member of the
    /// group, who may not open the lock, it is the daemon's.
    [[nodiscard]] static std::optional<int> holder(const Directory& directory);

    /// For a user who may not look inside the directory: whether the kernel lists it as held.
    [[nodiscard]] static bool appears_held(const std::string& directory_path);

private:
    const Directory* directory_;
    UniqueFd file_;
    Directory marked_;  ///< Has a lock of its own, for appears_held().
    bool was_stale_ = false;
};

/// Holds the lock, so only one exists for a directory at a time. A session that OProfile wrote is never added
/// to or deleted: it is renamed, with a notice.
class SessionDir {
public:
    /// Creates the directory if need be, and leaves it shared as it is. Throws as open_for_writing() does.
    explicit SessionDir(const std::string& path) : SessionDir(open_for_writing(path)) {}
    /// For a recording, which `group` may read unless that is empty. No other group can read here afterwards.
    SessionDir(const std::string& path, const std::string& group, bool for_sudo_caller);

    [[nodiscard]] const Directory& directory() const { return directory_; }
    [[nodiscard]] Directory sessions() const { return directory_.make_directory(layout::sessions); }
    [[nodiscard]] const RecorderLock& lock() const { return lock_; }
    [[nodiscard]] ImageStore image_store() const;

    /// Created if need be.
    [[nodiscard]] Directory current() const;
    [[nodiscard]] bool has_current() const;

    /// Throws if a directory that a recording would write in, or replace, is closed to us.
    void check_access() const;

    void discard_current() const { discard(layout::current_session); }
    void make_current_previous() const;

    /// Throws if save_current() would.
    void check_save_name(const std::string& name) const;
    void save_current(const std::string& name) const;

private:
    explicit SessionDir(Directory directory);
    void set_aside_if_oprofiles(const std::string& name) const;
    void discard(const std::string& name) const;

    Directory directory_;
    RecorderLock lock_;
};

/// Throws unless `name` could be a saved session's.
void check_session_name(const std::string& name);

}  // namespace op
