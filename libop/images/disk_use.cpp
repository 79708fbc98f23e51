#include "libop/images/disk_use.h"

#include "libop/base/error.h"

#include <fcntl.h>

namespace op {

std::vector<FileLength> files_in(const Directory& folder) {
    std::vector<FileLength> files;
    for (std::string& name : folder.list()) {
        struct stat status{};
        if (fstatat(folder.fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode)) {
            files.push_back({std::move(name), stamp_of(status).size});
        }
    }
    return files;
}

std::uint64_t room_of(const std::vector<FileLength>& files) {
    std::uint64_t room = 0;
    for (const FileLength& file : files) {
        room += room_taken(file.length);
    }
    return room;
}

std::uint64_t room_taken(const Directory& folder, const std::string& name) {
    struct stat status{};
    if (fstatat(folder.fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        return 0;
    }
    std::uint64_t room = room_taken(stamp_of(status).size);
    try {
        const std::optional<Directory> inner =
            S_ISDIR(status.st_mode) ? folder.find_folder(name) : std::nullopt;
        if (inner) {
            for (const std::string& entry : inner->list()) {
                room += room_taken(*inner, entry);
            }
        }
    } catch (const Error&) {
        return room;
    }
    return room;
}

}  // namespace op
