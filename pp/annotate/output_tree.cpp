#include "pp/annotate/output_tree.h"

#include "libop/base/error.h"
#include "libop/base/real_path.h"
#include "libop/base/text.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <set>

namespace op {
namespace {

/// The path's components, with ".." replaced by "__". Never empty.
std::vector<std::string> output_components(const std::string& source) {
    std::vector<std::string> components;
    for (const std::string_view component : split(source, '/')) {
        if (!component.empty() && component != ".") {
            components.emplace_back(component == ".." ? "__" : component);
        }
    }
    if (components.empty()) {
        components.emplace_back("_");
    }
    return components;
}

using FileIdentity = std::pair<dev_t, ino_t>;

std::optional<FileIdentity> identity_of(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? std::optional(FileIdentity{status.st_dev, status.st_ino})
                                            : std::nullopt;
}

}  // namespace

OutputTree::OutputTree(const std::string& dir, const std::vector<std::string>& sources)
    : root_(Directory::create(dir)) {
    // Compare paths as well as inodes, so that an annotation is not written where a missing source belongs.
    std::set<std::string> paths;
    std::set<FileIdentity> identities;
    for (const std::string& source : sources) {
        paths.insert(real_path(source));
        if (const std::optional<FileIdentity> identity = identity_of(source)) {
            identities.insert(*identity);
        }
    }
    for (const std::string& source : sources) {
        const std::string target = root_.path_of(join(output_components(source), "/"));
        const std::optional<FileIdentity> identity = identity_of(target);
        if (paths.contains(real_path(target)) || (identity && identities.contains(*identity))) {
            throw Error(
                fmt::format("the annotation of {} would overwrite the source file {}", source, target),
                "Give --output-dir a new folder.");
        }
    }
}

Output OutputTree::create(const std::string& source) const {
    std::vector<std::string> components = output_components(source);
    const std::string name = components.back();
    components.pop_back();
    Directory dir = root_.duplicate();
    for (const std::string& component : components) {
        // Use the umask here, unlike for a session. If this fails, the next line reports it.
        mkdirat(dir.fd(), component.c_str(), ACCESSPERMS);
        dir = dir.make_directory(component);
    }
    const std::string path = dir.path_of(name);
    unlinkat(dir.fd(), name.c_str(), 0);
    UniqueFd file{openat(dir.fd(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE)};
    if (!file) {
        const int reason = errno;
        throw os_error("cannot write " + path, reason,
                       "Give --output-dir a new folder that you can write to.");
    }
    return {std::move(file), path};
}

}  // namespace op
