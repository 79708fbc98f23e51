#include "pp/archive/archive_tree.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/images/image_search.h"
#include "libop/images/image_store.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <span>

namespace op {
namespace {

Directory descend(const Directory& top, std::span<const std::string> components) {
    Directory dir = top.duplicate();
    for (const std::string& component : components) {
        dir = dir.make_directory(component);
    }
    return dir;
}

std::pair<Directory, std::string> parent_and_name(const Directory& top, std::string_view path) {
    const std::vector<std::string> components = path_components(path);
    if (components.empty()) {
        throw os_error("cannot write " + top.path(), EISDIR);
    }
    return {descend(top, std::span(components).first(components.size() - 1)), components.back()};
}

/// Reads until EOF, since files in /proc report a size of 0.
void copy_bytes(int from, int to, const std::string& name) {
    std::uint64_t offset = 0;
    for (std::string piece; !(piece = read_at(from, offset, std::size_t{1} << 20U)).empty();
         offset += piece.size()) {
        write_all(to, piece, name);
    }
    struct stat status{};
    if (fstat(from, &status) != 0 || offset < stamp_of(status).size) {
        throw Error("the original of " + name + " cannot be read to its end",
                    "Check its disk, and try again.");
    }
    const std::array times{status.st_atim, status.st_mtim};
    if (futimens(to, times.data()) != 0) {
        const int reason = errno;
        throw os_error("cannot set the time of " + name, reason);
    }
}

bool copy_into(const Directory& dir, const std::string& name, int fd) {
    if (dir.contains(name)) {
        return S_ISREG(dir.status_of(name).st_mode) &&
               hash_file(dir.open_file(name, O_RDONLY).get()) == hash_file(fd);
    }
    const UniqueFd copy = dir.open_file(name, O_WRONLY | O_CREAT | O_EXCL);
    try {
        copy_bytes(fd, copy.get(), dir.path_of(name));
    } catch (const Error&) {
        dir.remove(name);
        throw;
    }
    return true;
}

}  // namespace

Directory make_directories(const Directory& top, std::string_view path) {
    return descend(top, path_components(path));
}

void write_below(const Directory& top, std::string_view path, std::string_view content) {
    const auto [dir, name] = parent_and_name(top, path);
    write_all(dir.open_file(name, O_WRONLY | O_CREAT | O_EXCL).get(), content, dir.path_of(name));
}

bool copy_below(const Directory& top, std::string_view path, int fd) {
    try {
        const auto [dir, name] = parent_and_name(top, path);
        return copy_into(dir, name, fd);
    } catch (const Error& error) {
        const int reason = error.error_number();
        if (reason != ENOTDIR && reason != EISDIR && reason != ELOOP && reason != ENAMETOOLONG) {
            throw;
        }
        return false;
    }
}

}  // namespace op
