// A session's files, up to the lengths that they had when a compaction began.
#pragma once

#include "libop/files/directory.h"
#include "libop/format/block.h"
#include "libop/format/entries.h"
#include "libop/format/layout.h"

#include <map>
#include <stop_token>

namespace op {

/// Thrown out of a compaction that has been asked to stop.
struct CompactionStopped : std::exception {};

class OldGeneration {
public:
    OldGeneration(Directory directory, std::vector<FileLength> files, std::stop_token stop)
        : directory_(std::move(directory)), files_(std::move(files)), stop_(std::move(stop)) {}

    [[nodiscard]] const Directory& directory() const { return directory_; }
    [[nodiscard]] std::vector<FileLength> files_of(layout::FileKind kind) const;

    void read(const FileLength& file, const std::function<bool(const Block&)>& visit);

    /// Calls `visit` with each Window, JournalPage or TablesPage, and the block that holds it.
    template <class Entry, class Visit>
    void read_entries(Visit visit) {
        const auto [files, kind] = location_of(Entry{});
        for (const FileLength& file : files_of(files)) {
            read(file, [&, wanted = kind](const Block& block) {
                std::optional<Entry> entry =
                    block.kind == wanted ? decode_entry<Entry>(block.payload) : std::nullopt;
                if (entry) {
                    visit(block, *entry);
                }
                return entry.has_value();
            });
        }
    }

    /// From the last page to the first.
    void read_tables_backwards(const std::function<void(std::uint32_t recording, const TablesPage&)>& visit);

    /// Notes damage if the file is missing, or shorter than the recording's end block says.
    void expect(const FileLength& file, std::uint32_t recording);

    struct FirstDamage {
        std::uint64_t offset = 0;
        std::uint32_t recording = 0;  ///< The newest that may be affected, or 0 if that is unknown.
    };
    /// By file. A write that was cut short by a kill is not damage.
    [[nodiscard]] const std::map<std::string, FirstDamage>& damage() const { return damage_; }

    void throw_if_stopped() const;

private:
    using Location = std::pair<layout::FileKind, BlockKind>;
    static Location location_of(const Window&) { return {layout::FileKind::windows, BlockKind::window}; }
    static Location location_of(const JournalPage&) {
        return {layout::FileKind::journal, BlockKind::journal};
    }
    static Location location_of(const TablesPage&) { return {layout::FileKind::tables, BlockKind::tables}; }

    Directory directory_;
    std::vector<FileLength> files_;
    std::stop_token stop_;
    std::map<std::string, FirstDamage> damage_;
};

}  // namespace op
