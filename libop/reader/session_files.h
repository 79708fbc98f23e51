// The files of one session and their lengths at one moment, even if a recorder is still writing to it.
#pragma once

#include "libop/files/directory.h"
#include "libop/format/block.h"
#include "libop/format/recording.h"
#include "libop/reader/reading_budget.h"

#include <map>
#include <memory>

namespace op {

/// Whether the directory has a manifest, or what is left of a session that has lost it.
[[nodiscard]] bool is_stored_session(const std::string& path);

/// The N of "journal.N", "tables.N" or "windows.N".
[[nodiscard]] std::optional<std::uint32_t> segment_number(std::string_view name);

/// Holds a shared lock on the directory, which asks a compaction to wait before it removes the files.
class SessionFiles {
public:
    /// Throws if it is no session.
    explicit SessionFiles(const std::string& path);

    [[nodiscard]] const Directory& directory() const { return *directory_; }
    [[nodiscard]] bool is_being_written() const { return is_being_written_; }

    /// Empty if it is missing.
    [[nodiscard]] const std::optional<FileLength>& manifest() const { return manifest_; }
    [[nodiscard]] const std::vector<FileLength>& samples() const { return samples_; }
    [[nodiscard]] const std::vector<FileLength>& journal() const { return journal_; }
    [[nodiscard]] const std::vector<FileLength>& tables() const { return tables_; }
    [[nodiscard]] const std::vector<FileLength>& windows() const { return windows_; }
    [[nodiscard]] std::uint64_t sample_bytes() const;

    /// Whether all the rows of `window`, from the file `name`, lie within the lengths in samples().
    [[nodiscard]] bool is_settled(const std::string& name, const Block& window) const;

    /// The current length. Empty if there is no such file.
    [[nodiscard]] std::optional<std::uint64_t> length_of(const std::string& name) const;

    using BlockVisitor = std::function<bool(const Block&)>;
    /// See read_blocks(). Throws if the session has been removed, or the reading budget is spent.
    [[nodiscard]] std::vector<Damage> read(const FileLength& file, const BlockVisitor& visit,
                                           std::uint64_t start = 0) const;

    /// See read_intact_blocks(). Any thread may call it. The caller must charge() each block that it decodes.
    void read_intact(const FileLength& file, std::uint64_t begin, std::uint64_t end,
                     const BlockVisitor& visit) const;
    void charge(const Block& block, std::string_view path) const { budget_.charge(block, path); }

    /// Throws if the session has been removed, in which case what was read may be incomplete.
    void check_not_removed() const;

private:
    /// False if a recorder started or stopped meanwhile.
    bool measure();
    [[nodiscard]] bool has_writer() const;
    [[nodiscard]] bool is_at_its_path() const;
    /// Not open if a running recorder has removed the file again.
    [[nodiscard]] UniqueFd open(const FileLength& file) const;

    std::shared_ptr<const Directory> directory_;  ///< Copies share it, and so its lock.
    bool is_being_written_ = false;
    std::optional<FileLength> manifest_;
    std::vector<FileLength> samples_;
    std::vector<FileLength> journal_;
    std::vector<FileLength> tables_;
    std::vector<FileLength> windows_;
    std::map<std::string, std::uint64_t> settled_lengths_;
    mutable ReadingBudget budget_;
};

}  // namespace op
