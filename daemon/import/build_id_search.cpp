#include "daemon/import/build_id_search.h"

#include "daemon/perf_data/perf_header.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <elf.h>
#include <fmt/format.h>

namespace op {

std::string default_perf_cache() {
    if (const char* named = std::getenv("PERF_BUILDID_DIR")) {
        return named;
    }
    const char* home = std::getenv("HOME");
    return home != nullptr ? fmt::format("{}/.debug", home) : "";
}

std::unique_ptr<ElfFile> open_binary(const std::string& path) {
    // The path is the recording's, and some of the kernel's files do more than give their bytes.
    const std::vector<std::string> components = path_components(path);
    if (path.starts_with('/') && !components.empty() && (components[0] == "proc" || components[0] == "sys")) {
        return nullptr;
    }
    std::unique_ptr<ElfFile> elf = ElfFile::open(open_regular_file(path));
    const auto lacks_code = [](const ElfSection& section) {
        return section.name == ".text" && section.type == SHT_NOBITS;
    };
    return elf && std::ranges::none_of(elf->sections(), lacks_code) ? std::move(elf) : nullptr;
}

BuildIdSearch::BuildIdSearch(const ImageSearch& search, const std::string& cache)
    : search_(std::make_shared<ImageSearch>(search)), caches_(search.folders) {
    caches_.insert(caches_.end(), search.roots.begin(), search.roots.end());
    if (!cache.empty()) {
        caches_.push_back(cache);
    }
}

std::vector<std::string> BuildIdSearch::paths_of(const std::string& path, bool is_checked) const {
    Image image{{.kind = ImageKind::file, .path = path}};
    image.search = search_;
    image.required_time = is_checked ? std::nullopt : std::optional<std::uint64_t>(0);
    return possible_paths(image);
}

std::vector<std::string> BuildIdSearch::cached_paths(std::string_view build_id, std::string_view kind) const {
    const std::string hex = to_hex(build_id);
    std::vector<std::string> paths;
    for (const std::string& cache : hex.empty() ? std::vector<std::string>{} : caches_) {
        // Before perf 4.8, the entry was the file itself.
        const std::string entry = fmt::format("{}/.build-id/{}/{}", cache, hex.substr(0, 2), hex.substr(2));
        paths.insert(paths.end(), {fmt::format("{}/{}", entry, kind), entry});
    }
    return paths;
}

BuildIdSearch::Found BuildIdSearch::find_binary(std::string_view build_id, const std::string& path) const {
    std::vector<std::string> paths = paths_of(path, true);
    std::ranges::move(cached_paths(build_id, path.starts_with('[') ? "vdso" : "elf"),
                      std::back_inserter(paths));
    // Some distributions keep a link to the binary beside that to its debug file, and some debug files are
    // whole.
    DebugSearch system;
    system.roots.insert(system.roots.begin(), search_->roots.begin(), search_->roots.end());
    for (const std::string& debug_path : under_roots(build_id_paths(build_id), system)) {
        paths.insert(paths.end(), {debug_path.substr(0, debug_path.rfind('.')), debug_path});
    }
    Found stripped;
    for (std::string& candidate : paths) {
        std::unique_ptr<ElfFile> elf = open_binary(candidate);
        if (!elf || !is_same_build_id(build_id, elf->build_id())) {
            continue;
        }
        if (elf->find_section(".symtab") != nullptr) {
            return {std::move(elf), std::move(candidate)};
        }
        if (!stripped.elf) {
            stripped = {std::move(elf), std::move(candidate)};
        }
    }
    return stripped;
}

std::unique_ptr<ElfFile> BuildIdSearch::find_debug_file(const ElfFile& image, const std::string& path) const {
    const std::string build_id = image.build_id();
    for (const std::string& cached : cached_paths(build_id, "debug")) {
        if (std::unique_ptr<ElfFile> file = ElfFile::open(open_regular_file(cached));
            file && file->build_id() == build_id) {
            return file;
        }
    }
    return search_->roots.empty() ? nullptr : op::find_debug_file(image, {path, search_->roots});
}

}  // namespace op
