#include "libop/dwarf/source_paths.h"

#include <boost/filesystem/path.hpp>

namespace op {
namespace {

std::string full_path(std::string_view compile_dir, const LineFile& file) {
    boost::filesystem::path path;
    for (const std::string_view part : {compile_dir, file.dir, file.name}) {
        if (part.starts_with('/')) {
            path.clear();
        }
        path /= std::string(part);
    }
    const std::string normal = path.lexically_normal().string();
    return normal.substr(normal.starts_with("./") ? 2 : 0);
}

}  // namespace

std::optional<SourceLine> SourcePaths::locate(const UnitFiles& unit, std::uint64_t file, unsigned line) {
    const auto [found, is_new] = lists_.try_emplace({unit.sections, unit.offset});
    auto& [listed, paths] = found->second;
    if (is_new) {
        listed = read_line_files(*unit.sections, unit.offset);
        paths.resize(listed.files.size());
    }
    if (file >= paths.size() || listed.files[file].name.empty()) {
        return std::nullopt;
    }
    if (paths[file].empty()) {
        paths[file] =
            full_path(listed.compile_dir.empty() ? unit.dir : listed.compile_dir, listed.files[file]);
        // An assembler writes zeros if it was not given a file's checksum.
        if (listed.files[file].md5.find_first_not_of('\0') != std::string_view::npos) {
            checksums_.emplace(paths[file], listed.files[file].md5);
        }
    }
    return SourceLine{paths[file], line};
}

std::optional<std::string> SourcePaths::checksum(const std::string& path) const {
    const auto found = checksums_.find(path);
    return found == checksums_.end() ? std::nullopt : std::optional(std::string(found->second));
}

}  // namespace op
