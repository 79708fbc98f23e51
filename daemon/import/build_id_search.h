// Where a file with a given build ID may be: in perf's cache, and wherever the user and the system keep them.
#pragma once

#include "libop/elf/elf_file.h"
#include "libop/images/image_search.h"

namespace op {

class BuildIdSearch {
public:
    /// `cache` is perf's, or empty. Each of the search's roots and folders is tried as one too.
    BuildIdSearch(const ImageSearch& search, const std::string& cache);

    [[nodiscard]] bool trusts_binaries() const { return search_->trust_binaries; }

    /// Where a file that was at `path` may be now. With a root, `path` itself is left out, unless
    /// `is_checked`.
    [[nodiscard]] std::vector<std::string> paths_of(const std::string& path, bool is_checked) const;
    /// `kind` is the cache's name for such a file: "elf", "vdso", "debug" or "kallsyms".
    [[nodiscard]] std::vector<std::string> cached_paths(std::string_view build_id,
                                                        std::string_view kind) const;

    struct Found {
        std::unique_ptr<ElfFile> elf;
        std::string path;
    };
    /// One that has its code, and if possible its symbols. `elf` is null if there is none.
    [[nodiscard]] Found find_binary(std::string_view build_id, const std::string& path) const;
    /// In the places that the usual search does not know of. Null if there is none.
    [[nodiscard]] std::unique_ptr<ElfFile> find_debug_file(const ElfFile& image,
                                                           const std::string& path) const;

private:
    std::shared_ptr<const ImageSearch> search_;
    std::vector<std::string> caches_;
};

/// $PERF_BUILDID_DIR, or ~/.debug.
[[nodiscard]] std::string default_perf_cache();

/// Null unless it is an ELF file with its code, which a debug file lacks.
[[nodiscard]] std::unique_ptr<ElfFile> open_binary(const std::string& path);

}  // namespace op
