#include "libop/images/disk_use.h"

#include "libop/base/error.h"

namespace op {

std::vector<FileLength> files_in(const Directory& dir) {
    std::vector<FileLength> files;
    for (std::string& name : dir.list()) {
        if (const struct stat status = dir.status_of(name); S_ISREG(status.st_mode)) {
            files.push_back({std::move(name), stamp_of(status).size});
        }
    }
    return files;
}

std::uint64_t total_disk_usage(const std::vector<FileLength>& files) {
    std::uint64_t usage = 0;
    for (const FileLength& file : files) {
        usage += disk_usage(file.length);
    }
    return usage;
}

std::uint64_t disk_usage(const Directory& dir, const std::string& name) {
    const struct stat status = dir.status_of(name);
    std::uint64_t usage = disk_usage(stamp_of(status).size);
    try {
        const std::optional<Directory> child =
            S_ISDIR(status.st_mode) ? dir.find_directory(name) : std::nullopt;
        if (child) {
            for (const std::string& entry : child->list()) {
                usage += disk_usage(*child, entry);
            }
        }
    } catch (const Error&) {
        return usage;
    }
    return usage;
}

}  // namespace op
