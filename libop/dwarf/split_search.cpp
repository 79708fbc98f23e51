#include "libop/dwarf/split_search.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fmt/format.h>

namespace op {
namespace {

std::string path_from(std::string_view directory, std::string_view path) {
    return path.starts_with('/') ? std::string(path) : fmt::format("{}/{}", directory, path);
}

}  // namespace

SplitSearch::SplitSearch(const ElfFile& file, DebugSearch search)
    : search_(std::move(search)), base_paths_(base_paths(file, search_)) {}

std::string SplitSearch::package_name() const {
    return fmt::format("{}.dwp", base_name(search_.image_path));
}

std::vector<std::string> SplitSearch::package_paths() const {
    std::vector<std::string> paths;
    for (const std::string& base : base_paths_) {
        paths.push_back(path_from(directory_of(base), package_name()));
        paths.push_back(base + ".dwp");
    }
    paths.push_back(fmt::format("{}{}.dwp", debug_directory, search_.image_path));
    return under_roots(paths, search_);
}

// These are guesses, which is safe because the file must have the unit's id.
std::vector<std::string> SplitSearch::dwo_paths(std::string_view name,
                                                std::string_view compile_directory) const {
    std::vector<std::string> paths;
    for (const std::string& base : base_paths_) {
        const std::string directory = directory_of(base);
        paths.push_back(path_from(directory, name));
        paths.push_back(path_from(path_from(directory, compile_directory), name));
        paths.push_back(path_from(directory, base_name(name)));
    }
    return under_roots(paths, search_);
}

const DwarfPackage* SplitSearch::package_at(const std::string& path) {
    const auto [found, is_new] = packages_.try_emplace(path);
    std::optional<DwarfPackage>& package = found->second;
    if (std::unique_ptr<ElfFile> file = is_new ? ElfFile::open(path) : nullptr) {
        package.emplace(std::move(file));
    }
    return package ? &*package : nullptr;
}

FoundUnit SplitSearch::find(const Skeleton& skeleton, std::string_view dwo_name,
                            std::string_view compile_directory) {
    std::string rejected;
    for (const std::string& path : package_paths()) {
        if (const DwarfPackage* package = package_at(path)) {
            if (std::unique_ptr<SplitUnit> unit = package->unit_of(skeleton)) {
                return {std::move(unit), {package_name(), path}};
            }
            rejected = path;
        }
    }
    for (const std::string& path : dwo_paths(dwo_name, compile_directory)) {
        if (UniqueFd fd = open_regular_file(path)) {
            const std::unique_ptr<ElfFile> file = ElfFile::open(std::move(fd));
            if (std::unique_ptr<SplitUnit> unit = file ? SplitUnit::read(*file, skeleton) : nullptr) {
                return {std::move(unit), {std::string(dwo_name), path}};
            }
            rejected = path;
        }
    }
    return {.problem = rejected.empty()
                           ? fmt::format("{} was not found; put it, or {}, beside the binary",
                                         dwo_name.empty() ? "a .dwo file" : dwo_name, package_name())
                           : fmt::format("{} is from another build, or damaged", rejected)};
}

}  // namespace op
