#include "libop/elf/debug_file.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/elf/byte_cursor.h"
#include "libop/elf/debuginfod.h"

#include <elf.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <climits>

namespace op {
namespace {

constexpr std::uint64_t max_checksummed_size = std::uint64_t{4} << 30U;

struct DebugLink {
    std::string name;
    std::uint64_t crc = 0;
};

std::optional<DebugLink> read_debug_link(const ElfFile& image) {
    ByteCursor cursor(image.contents(image.find_section(".gnu_debuglink")));
    const std::string_view name = cursor.string();
    cursor.take(3 - name.size() % 4);
    const std::uint64_t crc = cursor.number(4);
    // The link must be a bare file name. A path could make root open any file.
    if (cursor.failed() || name.empty() || name.size() > NAME_MAX || name != base_name(name)) {
        return std::nullopt;
    }
    return DebugLink{std::string(name), crc};
}

bool has_crc(const ElfFile& file, std::uint64_t expected) {
    if (!read_at(file.fd(), max_checksummed_size, 1).empty()) {
        return false;
    }
    uLong crc = 0;
    for (std::uint64_t offset = 0; offset < max_checksummed_size;) {
        const std::string chunk = read_at(file.fd(), offset, 1U << 18U);
        if (chunk.empty()) {
            break;
        }
        crc = crc32_z(crc, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
        offset += chunk.size();
    }
    return crc == expected;
}

bool matches(const ElfFile& candidate, const std::string& build_id, const std::optional<DebugLink>& link) {
    const std::string candidate_id = candidate.build_id();
    if (!build_id.empty() && !candidate_id.empty()) {
        return candidate_id == build_id;
    }
    return link && has_crc(candidate, link->crc);
}

/// Both the main and the supplementary file have .debug_sup. In the supplementary file the name is empty.
AlternateLink read_supplementary_link(const ElfFile& file) {
    ByteCursor cursor(file.contents(file.find_debug_section(".debug_sup")));
    cursor.take(3);  // The version, and whether this is the supplementary file.
    const std::string_view name = cursor.string();
    return {name, cursor.take(cursor.uleb128())};
}

std::vector<std::string> alternate_paths(const ElfFile& file, const DebugSearch& search,
                                         std::string_view name, std::string_view build_id) {
    std::vector<std::string> paths = build_id_paths(build_id);
    if (name.starts_with('/')) {
        paths.emplace_back(name);
        return paths;
    }
    for (const std::string& base : base_paths(file, search)) {
        paths.push_back(fmt::format("{}/{}", directory_of(base), name));
    }
    return paths;
}

std::vector<std::string> candidate_paths(const DebugSearch& search, const std::string& build_id,
                                         const std::optional<DebugLink>& link) {
    std::vector<std::string> paths = build_id_paths(build_id);
    if (link && search.image_path.starts_with('/')) {
        const std::string dir = directory_of(search.image_path);
        paths.push_back(fmt::format("{}/{}", dir, link->name));
        paths.push_back(fmt::format("{}/.debug/{}", dir, link->name));
        paths.push_back(fmt::format("{}{}/{}", debug_directory, dir, link->name));
    }
    return paths;
}

}  // namespace

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& image, const DebugSearch& search,
                                         std::string* rejected) {
    const std::string build_id = image.build_id();
    const std::optional<DebugLink> link = read_debug_link(image);
    // The link often names the image itself, which of course matches. So keep looking for a file with DWARF,
    // and fall back to one that has only a symbol table.
    std::unique_ptr<ElfFile> with_symbols_only;
    const std::vector<std::string> own_paths = under_roots({search.image_path}, search);
    for (const std::string& path : under_roots(candidate_paths(search, build_id, link), search)) {
        UniqueFd fd = open_regular_file(path);
        if (!fd) {
            continue;
        }
        std::unique_ptr<ElfFile> candidate = ElfFile::open(std::move(fd));
        if (!candidate || candidate->sections().empty() || !matches(*candidate, build_id, link)) {
            if (rejected != nullptr && std::ranges::count(own_paths, path) == 0) {
                *rejected = path;
            }
        } else if (candidate->has_dwarf()) {
            return candidate;
        } else if (!with_symbols_only && candidate->find_section_of_type(SHT_SYMTAB) != nullptr) {
            with_symbols_only = std::move(candidate);
        }
    }
    std::unique_ptr<ElfFile> fetched = open_fetched_file(build_id);
    return fetched ? std::move(fetched) : std::move(with_symbols_only);
}

std::vector<std::string> build_id_paths(std::string_view build_id) {
    if (build_id.size() < 2) {
        return {};
    }
    const std::string hex = to_hex(build_id);
    return {fmt::format("{}/.build-id/{}/{}.debug", debug_directory, hex.substr(0, 2), hex.substr(2))};
}

std::vector<std::string> debug_file_paths(const ElfFile& image, const std::string& image_path) {
    std::vector<std::string> paths = build_id_paths(image.build_id());
    if (const std::optional<DebugLink> link = read_debug_link(image); link && image_path.starts_with('/')) {
        paths.insert(paths.begin(), fmt::format("{}/.debug/{}", directory_of(image_path), link->name));
    }
    return paths;
}

AlternateLink read_alternate_link(const ElfFile& file) {
    ByteCursor cursor(file.contents(file.find_section(".gnu_debugaltlink")));
    if (cursor.empty()) {
        return read_supplementary_link(file);
    }
    const std::string_view name = cursor.string();
    return {name, cursor.rest()};
}

std::unique_ptr<ElfFile> find_alternate_file(const ElfFile& file, const DebugSearch& search) {
    const AlternateLink link = read_alternate_link(file);
    if (link.id.empty()) {
        return nullptr;
    }
    for (const std::string& path : under_roots(alternate_paths(file, search, link.name, link.id), search)) {
        std::unique_ptr<ElfFile> candidate = ElfFile::open(path);
        if (!candidate) {
            continue;
        }
        const AlternateLink own = read_supplementary_link(*candidate);
        if (candidate->build_id() == link.id || (own.name.empty() && own.id == link.id)) {
            return candidate;
        }
    }
    return open_fetched_file(link.id);
}

std::vector<std::string> base_paths(const ElfFile& file, const DebugSearch& search) {
    std::vector<std::string> paths{read_link(descriptor_path(file.fd())).value_or(""), search.image_path};
    std::erase_if(paths, [](const std::string& path) { return !path.starts_with('/'); });
    return paths;
}

std::vector<std::string> under_roots(const std::vector<std::string>& paths, const DebugSearch& search) {
    std::vector<std::string> rooted;
    for (const std::string& path : paths) {
        for (const std::string& root : search.roots) {
            std::string full_path = root.substr(0, root.find_last_not_of('/') + 1) + path;
            if (std::ranges::count(rooted, full_path) == 0) {
                rooted.push_back(std::move(full_path));
            }
        }
    }
    return rooted;
}

std::string directory_of(const std::string& path) {
    return path.substr(0, path.rfind('/'));
}

}  // namespace op
