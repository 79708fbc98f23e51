// Indexes an image's unwind tables. .eh_frame survives stripping, so it also gives function bounds.
#pragma once

#include "libop/elf/byte_cursor.h"
#include "libop/elf/elf_file.h"

#include <unordered_map>
#include <vector>

namespace op {

/// One CIE: the data that several FDEs share.
struct FrameCie {
    std::uint64_t code_alignment = 0;
    std::int64_t data_alignment = 0;
    std::uint64_t return_address_column = 0;
    unsigned address_encoding = 0;
    bool has_augmentation_data = false;
    bool is_signal_frame = false;
    std::string_view instructions;
};

/// One FDE. Valid as long as its table.
struct FrameEntry {
    ElfRange range;
    const FrameCie* common = nullptr;
    std::string_view instructions;
};

/// Holds a copy of the section, so it outlives the file.
class FrameTable {
public:
    enum class Kind : std::uint8_t { eh_frame, debug_frame };

    /// Empty if `file` has no such table. Entries outside the file's code are dropped.
    FrameTable(const ElfFile& file, Kind kind);
    /// From the bytes of an .eh_frame that belongs to no file. Its addresses are relative to its start.
    FrameTable(std::string bytes, unsigned address_size);
    FrameTable(const FrameTable&) = delete;
    FrameTable& operator=(const FrameTable&) = delete;
    ~FrameTable() = default;

    [[nodiscard]] std::optional<FrameEntry> find(ElfAddress address) const;
    /// Sorted.
    [[nodiscard]] std::vector<ElfRange> ranges() const { return {index_.begin(), index_.end()}; }
    [[nodiscard]] std::size_t bytes_held() const { return bytes_.size() + index_.size() * sizeof(Indexed); }

private:
    struct Indexed : ElfRange {
        std::uint32_t position = 0;  ///< The offset in `bytes_` just after the FDE's address range.
        std::uint32_t length = 0;
        const FrameCie* common = nullptr;
    };

    void index_entries(unsigned address_size, Kind kind, ElfAddress loaded_at);

    std::string bytes_;
    std::unordered_map<std::uint64_t, FrameCie> commons_;  // By offset. `index_` points into it.
    std::vector<Indexed> index_;
};

/// The code that each entry of .eh_frame describes, sorted.
[[nodiscard]] std::vector<ElfRange> read_frame_ranges(const ElfFile& image);

}  // namespace op
