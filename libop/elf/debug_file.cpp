#include "libop/elf/debug_file.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/elf/byte_cursor.h"
#include "libop/elf/debuginfod.h"

#include <elf.h>
#include <fmt/format.h>
#include <zlib.h>

#include <climits>

namespace op {
namespace {

constexpr std::string_view debug_folder = "/usr/lib/debug";
constexpr std::uint64_t largest_checksummed_file = std::uint64_t{4} << 30U;

struct DebugLink {
    std::string name;
    std::uint64_t crc = 0;
};

std::optional<DebugLink> read_debug_link(const ElfFile& image) {
    ByteCursor cursor(image.contents(image.find_section(".gnu_debuglink")));
    const std::string_view name = cursor.string();
    cursor.take(3 - name.size() % 4);
    const std::uint64_t crc = cursor.number(4);
    // A link is a bare name. One with a slash could steer a privileged reader anywhere.
    if (cursor.failed() || name.empty() || name.size() > NAME_MAX || name != base_name(name)) {
        return std::nullopt;
    }
    return DebugLink{std::string(name), crc};
}

bool has_crc(const ElfFile& file, std::uint64_t expected) {
    if (!read_at(file.fd(), largest_checksummed_file, 1).empty()) {
        return false;
    }
    uLong crc = 0;
    for (std::uint64_t offset = 0; offset < largest_checksummed_file;) {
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

std::string folder_of(const std::string& path) {
    return path.substr(0, path.rfind('/'));
}

std::vector<std::string> build_id_paths(std::string_view build_id) {
    if (build_id.size() < 2) {
        return {};
    }
    const std::string hex = to_hex(build_id);
    return {fmt::format("{}/.build-id/{}/{}.debug", debug_folder, hex.substr(0, 2), hex.substr(2))};
}

std::vector<std::string> alternate_paths(const ElfFile& file, const DebugSearch& search,
                                         std::string_view name, std::string_view build_id) {
    std::vector<std::string> paths = build_id_paths(build_id);
    if (name.starts_with('/')) {
        paths.emplace_back(name);
        return paths;
    }
    // The name is relative to the file that holds it, and a kept copy no longer lies where that did.
    for (const std::string& holder :
         {read_link(descriptor_path(file.fd())).value_or(""), search.image_path}) {
        if (holder.starts_with('/')) {
            paths.push_back(fmt::format("{}/{}", folder_of(holder), name));
        }
    }
    return paths;
}

std::vector<std::string> candidate_paths(const DebugSearch& search, const std::string& build_id,
                                         const std::optional<DebugLink>& link) {
    std::vector<std::string> paths = build_id_paths(build_id);
    if (link && search.image_path.starts_with('/')) {
        const std::string folder = folder_of(search.image_path);
        paths.push_back(fmt::format("{}/{}", folder, link->name));
        paths.push_back(fmt::format("{}/.debug/{}", folder, link->name));
        paths.push_back(fmt::format("{}{}/{}", debug_folder, folder, link->name));
    }
    return paths;
}

}  // namespace

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& image, const DebugSearch& search) {
    const std::string build_id = image.build_id();
    const std::optional<DebugLink> link = read_debug_link(image);
    // A link often has the image's own name, and the image matches itself. So a match is not enough:
    // go on until one has DWARF, and settle for a symbol table only then.
    std::unique_ptr<ElfFile> with_symbols_only;
    for (const std::string& path : candidate_paths(search, build_id, link)) {
        for (const std::string& root : search.roots) {
            std::unique_ptr<ElfFile> candidate = ElfFile::open(root + path);
            if (!candidate || !matches(*candidate, build_id, link)) {
                continue;
            }
            if (candidate->has_dwarf()) {
                return candidate;
            }
            if (!with_symbols_only && candidate->find_section_of_type(SHT_SYMTAB) != nullptr) {
                with_symbols_only = std::move(candidate);
            }
        }
    }
    std::unique_ptr<ElfFile> fetched = search.ask_servers ? fetch_debug_file(build_id) : nullptr;
    return fetched ? std::move(fetched) : std::move(with_symbols_only);
}

std::vector<std::string> debug_file_homes(const ElfFile& image, const std::string& image_path) {
    std::vector<std::string> paths = build_id_paths(image.build_id());
    if (const std::optional<DebugLink> link = read_debug_link(image); link && image_path.starts_with('/')) {
        paths.insert(paths.begin(), fmt::format("{}/.debug/{}", folder_of(image_path), link->name));
    }
    return paths;
}

std::unique_ptr<ElfFile> find_alternate_file(const ElfFile& file, const DebugSearch& search) {
    ByteCursor link(file.contents(file.find_section(".gnu_debugaltlink")));
    const std::string_view name = link.string();
    const std::string_view build_id = link.rest();
    if (build_id.empty()) {
        return nullptr;
    }
    for (const std::string& path : alternate_paths(file, search, name, build_id)) {
        for (const std::string& root : search.roots) {
            std::unique_ptr<ElfFile> candidate = ElfFile::open(root + path);
            if (candidate && candidate->build_id() == build_id) {
                return candidate;
            }
        }
    }
    return search.ask_servers ? fetch_debug_file(build_id) : nullptr;
}

}  // namespace op
