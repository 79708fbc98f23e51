#include "libop/elf/elf_file.h"

#include "libop/base/file_io.h"
#include "libop/elf/byte_cursor.h"

#include <endian.h>
#include <gelf.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

namespace op {
namespace {

// A sparse file can be huge at no cost to its owner, so file size does not bound our memory use.
constexpr std::uint64_t max_section_size = std::uint64_t{1} << 30U;
constexpr std::size_t max_section_name_length = 256;
constexpr std::uint32_t zstd_compression = 2;  // ELFCOMPRESS_ZSTD, which older headers lack.

/// Rejects extended segment and section counts. They allow billions of headers, which libelf would allocate
/// at once, and no linked program needs them.
template <class Header>
bool has_ordinary_counts(std::string_view bytes) {
    Header header{};
    if (bytes.size() < sizeof header) {
        return false;
    }
    std::memcpy(&header, bytes.data(), sizeof header);
    return header.e_phnum != PN_XNUM && (header.e_shnum != 0 || header.e_shoff == 0);
}

bool has_usable_header(int fd) {
    const std::string bytes = read_at(fd, 0, sizeof(Elf64_Ehdr));
    if (bytes.size() < EI_NIDENT || !bytes.starts_with(ELFMAG) || bytes[EI_DATA] != ELFDATA2LSB) {
        return false;
    }
    return bytes[EI_CLASS] == ELFCLASS32 ? has_ordinary_counts<Elf32_Ehdr>(bytes)
                                         : has_ordinary_counts<Elf64_Ehdr>(bytes);
}

/// libelf supports zstd only from 0.189. This updates libelf's section data, so that libdw sees the result.
bool decompress_zstd(Elf_Scn* section, std::size_t header_size, std::string& plain) {
    GElf_Shdr header{};
    Elf_Data* data = elf_getdata(section, nullptr);
    if (gelf_getshdr(section, &header) == nullptr || data == nullptr || data->d_size < header_size ||
        ZSTD_decompress(plain.data(), plain.size(), static_cast<const char*>(data->d_buf) + header_size,
                        data->d_size - header_size) != plain.size()) {
        return false;
    }
    header.sh_flags &= ~std::uint64_t{SHF_COMPRESSED};
    header.sh_size = plain.size();
    if (gelf_update_shdr(section, &header) == 0) {
        return false;
    }
    data->d_buf = plain.data();
    data->d_size = plain.size();
    data->d_type = ELF_T_BYTE;
    return true;
}

bool decompress(Elf* elf, Elf_Scn* section, std::uint64_t stored_size,
                std::forward_list<std::string>& buffers) {
    GElf_Chdr header{};
    if (gelf_getchdr(section, &header) == nullptr || header.ch_size > max_section_size) {
        return false;
    }
    if (elf_compress(section, 0, 0) >= 0) {
        return true;
    }
    // The buffer is allocated before decompressing, so reject a size that zstd could not produce.
    constexpr std::uint64_t max_zstd_ratio = 32768;
    if (header.ch_type != zstd_compression || header.ch_size / max_zstd_ratio > stored_size) {
        return false;
    }
    if (!decompress_zstd(section, gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT),
                         buffers.emplace_front(header.ch_size, '\0'))) {
        buffers.pop_front();
        return false;
    }
    return true;
}

}  // namespace

std::string_view string_in_table(std::string_view table, std::uint64_t offset, std::size_t limit) {
    if (offset >= table.size()) {
        return {};
    }
    const std::string_view rest = table.substr(offset, limit);
    const std::size_t end = rest.find('\0');
    return end == std::string_view::npos ? std::string_view{} : rest.substr(0, end);
}

std::unique_ptr<ElfFile> ElfFile::open(UniqueFd fd, Access access) {
    static const bool library_ready = elf_version(EV_CURRENT) != EV_NONE;
    if (!library_ready || !fd || !has_usable_header(fd.get())) {
        return nullptr;
    }
    Elf* elf = elf_begin(fd.get(), access == Access::mapped ? ELF_C_READ_MMAP : ELF_C_READ, nullptr);
    std::unique_ptr<ElfFile> file{new ElfFile(std::move(fd), elf)};
    GElf_Ehdr header{};
    if (gelf_getehdr(elf, &header) == nullptr) {
        return nullptr;
    }
    file->machine_ = header.e_machine;
    file->address_size_ = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    file->entry_ = {header.e_entry};
    file->read_segments();
    file->read_sections();
    return file;
}

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path, Access access) {
    return open(open_regular_file(path), access);
}

ElfFile::ElfFile(UniqueFd fd, Elf* elf) : fd_(std::move(fd)), elf_(elf) {}

ElfFile::~ElfFile() {
    elf_end(elf_);
}

void ElfFile::read_segments() {
    GElf_Phdr header{};
    for (int index = 0; index < PN_XNUM && gelf_getphdr(elf_, index, &header) != nullptr; ++index) {
        segments_.push_back({.type = header.p_type,
                             .flags = header.p_flags,
                             .offset{header.p_offset},
                             .start{header.p_vaddr},
                             .file_size = header.p_filesz,
                             .memory_size = header.p_memsz,
                             .alignment = header.p_align});
    }
}

void ElfFile::read_sections() {
    std::vector<std::uint32_t> name_offsets;
    GElf_Shdr header{};
    while (gelf_getshdr(elf_getscn(elf_, sections_.size()), &header) != nullptr) {
        name_offsets.push_back(header.sh_name);
        sections_.push_back({.index = sections_.size(),
                             .type = header.sh_type,
                             .flags = header.sh_flags,
                             .start{header.sh_addr},
                             .offset{header.sh_offset},
                             .size = header.sh_size,
                             .link = header.sh_link,
                             .alignment = header.sh_addralign});
    }
    std::size_t names_index = 0;
    if (elf_getshdrstrndx(elf_, &names_index) != 0 || names_index >= sections_.size()) {
        return;
    }
    const std::string_view names = contents(&sections_[names_index]);
    for (ElfSection& section : sections_) {
        section.name = string_in_table(names, name_offsets[section.index], max_section_name_length);
    }
}

// Segments can share a page of the file, so compare exact byte ranges. If a linker script loads some bytes
// twice, prefer the executable segment, since that is the one that was sampled.
std::optional<ElfAddress> ElfFile::address_of(FileOffset offset) const {
    std::optional<ElfAddress> address;
    for (const ElfSegment& segment : segments_) {
        if (segment.type == PT_LOAD && offset >= segment.offset &&
            offset - segment.offset < segment.file_size) {
            address = segment.start + (offset - segment.offset);
            if ((segment.flags & PF_X) != 0) {
                break;
            }
        }
    }
    return address;
}

const ElfSegment* ElfFile::segment_loaded_at(ElfAddress address) const {
    const auto found = std::ranges::find_if(segments_, [&](const ElfSegment& segment) {
        return segment.type == PT_LOAD && covers(ElfRange{segment.start, segment.file_size}, address);
    });
    return found == segments_.end() ? nullptr : &*found;
}

std::optional<FileOffset> ElfFile::offset_of(ElfAddress address) const {
    const ElfSegment* segment = segment_loaded_at(address);
    if (segment == nullptr) {
        return std::nullopt;
    }
    return segment->offset + (address - segment->start);
}

std::string ElfFile::bytes_at(ElfAddress address, std::size_t size) const {
    const ElfSegment* segment = segment_loaded_at(address);
    if (segment == nullptr) {
        return {};
    }
    const std::uint64_t skipped = address - segment->start;
    return read_at(fd(), segment->offset.value + skipped,
                   std::min<std::uint64_t>({size, segment->file_size - skipped, max_section_size}));
}

const ElfSection* ElfFile::find_section(std::string_view name) const {
    const auto found = std::ranges::find_if(sections_, [&](const ElfSection& section) {
        return section.name == name && section.type != SHT_NOBITS;
    });
    return found == sections_.end() ? nullptr : &*found;
}

const ElfSection* ElfFile::find_section_of_type(std::uint32_t type) const {
    const auto found = std::ranges::find(sections_, type, &ElfSection::type);
    return found == sections_.end() ? nullptr : &*found;
}

const ElfSection* ElfFile::find_debug_section(std::string_view name) const {
    const ElfSection* section = find_section(name);
    return section != nullptr ? section : find_section(std::string(".z").append(name.substr(1)));
}

bool ElfFile::has_dwarf() const {
    return find_debug_section(".debug_info") != nullptr;
}

std::uint64_t ElfFile::uncompressed_size(const ElfSection& section) const {
    const bool is_gnu_style = section.name.starts_with(".zdebug");
    if ((section.flags & SHF_COMPRESSED) == 0 && !is_gnu_style) {
        return section.size;
    }
    const std::string header = read_at(fd(), section.offset.value, sizeof(Elf64_Chdr));
    ByteCursor cursor(header);
    if (is_gnu_style) {
        return cursor.skip("ZLIB") ? be64toh(cursor.number(8)) : section.size;
    }
    cursor.take(address_size_);  // ch_type and its padding.
    return cursor.number(address_size_);
}

std::string_view ElfFile::contents(const ElfSection* section) const {
    if (section == nullptr || section->size > max_section_size) {
        return {};
    }
    // Ask libelf for the flags: it clears SHF_COMPRESSED once we or libdw have decompressed the section.
    Elf_Scn* handle = elf_getscn(elf_, section->index);
    GElf_Shdr header{};
    if (gelf_getshdr(handle, &header) == nullptr ||
        ((header.sh_flags & SHF_COMPRESSED) != 0 &&
         !decompress(elf_, handle, header.sh_size, decompressed_))) {
        return {};
    }
    if (section->name.starts_with(".zdebug")) {
        if (uncompressed_size(*section) > max_section_size) {
            return {};
        }
        elf_compress_gnu(handle, 0, 0);  // Fails harmlessly the second time.
    }
    const Elf_Data* data = elf_getdata(handle, nullptr);
    if (data == nullptr || data->d_buf == nullptr) {
        return {};
    }
    return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::vector<ElfRange> ElfFile::code_ranges() const {
    std::vector<ElfRange> ranges;
    for (const ElfSection& section : sections_) {
        if ((section.flags & SHF_EXECINSTR) != 0 && section.size != 0) {
            ranges.push_back({section.start, section.size});
        }
    }
    if (ranges.empty()) {
        for (const ElfSegment& segment : segments_) {
            if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0) {
                ranges.push_back({segment.start, segment.memory_size});
            }
        }
    }
    std::ranges::sort(ranges);
    return ranges;
}

}  // namespace op
