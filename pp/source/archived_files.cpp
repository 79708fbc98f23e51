#include "pp/source/archived_files.h"

#include "libop/base/content_hash.h"
#include "libop/base/file_io.h"
#include "libop/base/file_owner.h"
#include "libop/format/layout.h"
#include "libop/images/image_search.h"
#include "pp/source/open_as_user.h"

#include <elf.h>
#include <fmt/format.h>
#include <unistd.h>

namespace op {
namespace {

std::vector<std::string> record_directory() {
    return path_components(fmt::format("{}/admitted", layout::system_session_dir));
}

std::string record_name(const std::string& path) {
    return content_hash(path_under("/", path));
}

/// Includes the owner, since anyone can run a copy of another user's binary.
std::string record_line(const Image& image) {
    const std::string identity = image.hash().empty() ? image.path : image.hash();
    return fmt::format("{} {}\n", content_hash(identity), image.owner.value_or(any_user));
}

/// Session files can hold command lines and kernel addresses. OProfile archives them at their original path.
bool is_session_data(const std::string& path, const Image& image) {
    const std::string& archive = search_of(image).archive;
    const std::vector<std::string> components = path_components(path);
    const std::string plain_path = path_under("/", path);
    if (plain_path.starts_with(fmt::format("{}/", layout::system_session_dir)) ||
        plain_path == "/proc/kallsyms") {
        return true;
    }
    // A source tree may have a "samples" directory too, so check that it holds a session.
    std::string directory = archive;
    for (const std::string& component : components) {
        const std::string sessions = fmt::format("{}/{}", directory, layout::sessions);
        if ((component == layout::sessions || component == layout::images) &&
            (access((sessions + "/" + layout::current_session).c_str(), F_OK) == 0 ||
             directory.ends_with(fmt::format("/{}", layout::local_session_dir)))) {
            return true;
        }
        directory += "/" + component;
    }
    return false;
}

}  // namespace

bool admit_file(const Directory& top, const std::string& path, const Image& image,
                const std::function<bool()>& copy) {
    Directory records = top.duplicate();
    for (const std::string& component : record_directory()) {
        records = records.make_directory(component);
    }
    const std::string name = record_name(path);
    if (!records.contains(name) && open_beneath(descriptor_path(top.fd()) + "/.", path_components(path))) {
        return copy();  // From an older archive, without records. Its sessions still need it.
    }
    // Create the record first, since a file without one may be read for any image.
    const UniqueFd record = records.open_file(name, O_WRONLY | O_CREAT | O_APPEND);
    if (!copy()) {
        return false;
    }
    write_all(record.get(), record_line(image), records.path_of(name));
    return true;
}

bool is_admitted(int fd, const std::string& path, const Image& image, FileUse use) {
    if (is_session_data(path, image) || (use == FileUse::source && read_at(fd, 0, SELFMAG) == ELFMAG)) {
        return false;
    }
    std::vector<std::string> components = record_directory();
    components.push_back(record_name(path));
    const UniqueFd record = open_beneath(search_of(image).archive, components);
    if (!record) {
        return errno == ENOENT;
    }
    return read_all(record.get()).value_or("").find(record_line(image)) != std::string::npos;
}

}  // namespace op
