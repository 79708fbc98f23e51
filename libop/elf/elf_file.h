// One open ELF file: its segments, its sections and its build ID.
//
// The files come from the profiled system, so they may be damaged or hostile. Nothing here throws: what
// cannot be read is treated as missing.
#pragma once

#include "libop/base/address.h"
#include "libop/base/unique_fd.h"
#include "libop/elf/elf_range.h"

#include <cstdint>
#include <forward_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct Elf;

namespace op {

struct ElfSegment {
    std::uint32_t type = 0;   ///< PT_*
    std::uint32_t flags = 0;  ///< PF_*
    FileOffset offset;
    ElfAddress start;
    std::uint64_t file_size = 0;
    std::uint64_t memory_size = 0;
    std::uint64_t alignment = 0;
};

struct ElfSection {
    std::size_t index = 0;
    std::string name;
    std::uint32_t type = 0;   ///< SHT_*
    std::uint64_t flags = 0;  ///< SHF_*
    ElfAddress start;
    FileOffset offset;
    std::uint64_t size = 0;  ///< As stored, which may be compressed.
    std::uint32_t link = 0;
    std::uint64_t alignment = 0;
};

/// Not thread-safe, even when const: sections are loaded on first use.
class ElfFile {
public:
    enum class Access : std::uint8_t {
        read,    ///< Safe whatever happens to the file while it is open.
        mapped,  ///< Faster for large debug data, but truncation raises SIGBUS. For kept images.
    };

    /// Null unless it is a little-endian ELF file.
    [[nodiscard]] static std::unique_ptr<ElfFile> open(UniqueFd fd, Access access = Access::read);
    [[nodiscard]] static std::unique_ptr<ElfFile> open(const std::string& path, Access access = Access::read);

    ~ElfFile();
    ElfFile(const ElfFile&) = delete;
    ElfFile& operator=(const ElfFile&) = delete;

    [[nodiscard]] int fd() const { return fd_.get(); }
    /// EM_*
    [[nodiscard]] unsigned machine() const { return machine_; }
    /// 4 or 8.
    [[nodiscard]] unsigned address_size() const { return address_size_; }

    [[nodiscard]] ElfAddress entry() const { return entry_; }

    /// Raw bytes; empty if it has none.
    [[nodiscard]] std::string build_id() const;
    /// DT_SONAME; empty if it has none.
    [[nodiscard]] std::string shared_object_name() const;

    /// Empty for a byte that no segment loads.
    [[nodiscard]] std::optional<ElfAddress> address_of(FileOffset offset) const;
    [[nodiscard]] std::optional<FileOffset> offset_of(ElfAddress address) const;
    /// The bytes loaded at `address`. Fewer than `size` at the end of a segment.
    [[nodiscard]] std::string bytes_at(ElfAddress address, std::size_t size) const;

    [[nodiscard]] std::span<const ElfSegment> segments() const { return segments_; }
    /// In the file's order, so that a section's index is its position.
    [[nodiscard]] std::span<const ElfSection> sections() const { return sections_; }
    /// The first section of that name that has contents, or null.
    [[nodiscard]] const ElfSection* find_section(std::string_view name) const;
    [[nodiscard]] const ElfSection* find_section_of_type(std::uint32_t type) const;
    /// For a name such as ".debug_line". Also finds the older ".zdebug_line".
    [[nodiscard]] const ElfSection* find_debug_section(std::string_view name) const;
    [[nodiscard]] bool has_dwarf() const;

    /// Decompressed, and valid as long as the file. Empty if `section` is null or cannot be read.
    [[nodiscard]] std::string_view contents(const ElfSection* section) const;
    /// The size that the section's header claims. Decompresses nothing.
    [[nodiscard]] std::uint64_t uncompressed_size(const ElfSection& section) const;

    /// The executable sections, or segments if there are no sections. Sorted.
    [[nodiscard]] std::vector<ElfRange> code_ranges() const;

    /// For libdw and libelf's accessors.
    [[nodiscard]] Elf* handle() const { return elf_; }

private:
    ElfFile(UniqueFd fd, Elf* elf);
    void read_segments();
    void read_sections();
    [[nodiscard]] const ElfSegment* segment_loaded_at(ElfAddress address) const;

    UniqueFd fd_;
    Elf* elf_;
    unsigned machine_ = 0;
    unsigned address_size_ = 0;
    ElfAddress entry_;
    std::vector<ElfSegment> segments_;
    std::vector<ElfSection> sections_;
    mutable std::forward_list<std::string> decompressed_;  // What libelf could not decompress itself.
};

/// The string that starts at `offset` in a string table; empty if it does not end within `limit` bytes.
[[nodiscard]] std::string_view string_in_table(std::string_view table, std::uint64_t offset,
                                               std::size_t limit = 65536);

}  // namespace op
