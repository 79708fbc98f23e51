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

/// Never empty, and never a step upwards.
std::vector<std::string> steps_to(const std::string& source) {
    std::vector<std::string> steps;
    for (const std::string_view step : split(source, '/')) {
        if (!step.empty() && step != ".") {
            steps.emplace_back(step == ".." ? "__" : step);
        }
    }
    if (steps.empty()) {
        steps.emplace_back("_");
    }
    return steps;
}

using FileIdentity = std::pair<dev_t, ino_t>;

std::optional<FileIdentity> identity_of(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? std::optional(FileIdentity{status.st_dev, status.st_ino})
                                            : std::nullopt;
}

}  // namespace

OutputTree::OutputTree(const std::string& folder, const std::vector<std::string>& sources)
    : root_(Directory::create(folder)) {
    // By path too: a source that is missing for now must not come back as an annotation.
    std::set<std::string> paths;
    std::set<FileIdentity> identities;
    for (const std::string& source : sources) {
        paths.insert(real_path(source));
        if (const std::optional<FileIdentity> identity = identity_of(source)) {
            identities.insert(*identity);
        }
    }
    for (const std::string& source : sources) {
        const std::string target = root_.path_of(join(steps_to(source), "/"));
        const std::optional<FileIdentity> identity = identity_of(target);
        if (paths.contains(real_path(target)) || (identity && identities.contains(*identity))) {
            throw Error(
                fmt::format("the annotation of {} would overwrite the source file {}", source, target),
                "Give --output-dir a new folder.");
        }
    }
}

Output OutputTree::create(const std::string& source) const {
    std::vector<std::string> steps = steps_to(source);
    const std::string name = steps.back();
    steps.pop_back();
    Directory folder = root_.duplicate();
    for (const std::string& step : steps) {
        // Unlike a session, these are ordinary files that follow the umask. make_folder() reports a failure.
        mkdirat(folder.fd(), step.c_str(), ACCESSPERMS);
        folder = folder.make_folder(step);
    }
    const std::string path = folder.path_of(name);
    unlinkat(folder.fd(), name.c_str(), 0);
    UniqueFd file{openat(folder.fd(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE)};
    if (!file) {
        const int reason = errno;
        throw os_error("cannot write " + path, reason,
                       "Give --output-dir a new folder that you can write to.");
    }
    return {std::move(file), path};
}

}  // namespace op
