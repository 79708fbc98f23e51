#include "daemon/control/command_cgroup.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <random>
#include <thread>

namespace op {
namespace {

constexpr std::string_view name_prefix = "opkin-operf-";

std::vector<std::string> child_cgroups(const std::string& folder) {
    std::vector<std::string> children;
    boost::system::error_code error;
    for (boost::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        if (boost::system::error_code ignored;
            boost::filesystem::is_directory(entry->symlink_status(ignored))) {
            children.push_back(entry->path().string());
        }
    }
    return children;
}

bool move_process(std::string_view pid, const std::string& folder) {
    const UniqueFd members{open((folder + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC)};
    return members && write(members.get(), pid.data(), pid.size()) >= 0;
}

/// Removes a cgroup and any that the command made below it. It takes rounds, as tasks may still fork.
void dissolve(const std::string& folder, const std::string& heir) {
    constexpr int most_rounds = 400;
    for (int round = 0; round < most_rounds; ++round) {
        std::vector<std::string> subtree{folder};
        for (std::size_t next = 0; next < subtree.size(); ++next) {
            std::ranges::move(child_cgroups(subtree[next]), std::back_inserter(subtree));
        }
        std::ranges::reverse(subtree);
        for (const std::string& cgroup : subtree) {
            const std::string members = read_file(cgroup + "/cgroup.procs").value_or("");
            for (const std::string_view pid : split(trim(members), '\n')) {
                move_process(pid, heir);
            }
            if ((rmdir(cgroup.c_str()) == 0 || errno != EBUSY) && cgroup == folder) {
                return;
            }
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

UniqueFd lock_folder(const std::string& folder, int operation) {
    UniqueFd fd{open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    return fd && flock(fd.get(), operation) == 0 ? std::move(fd) : UniqueFd{};
}

/// A live operf holds a lock on its cgroup, so one that can be locked was left by an operf that was killed.
void dissolve_abandoned(const std::string& parent) {
    for (const std::string& folder : child_cgroups(parent)) {
        if (base_name(folder).starts_with(name_prefix)) {
            if (const UniqueFd lock = lock_folder(folder, LOCK_EX | LOCK_NB)) {
                dissolve(folder, parent);
            }
        }
    }
}

}  // namespace

CommandCgroup::CommandCgroup(int pid) {
    const std::optional<CgroupTree> tree = find_cgroup_tree();
    parent_folder_ = tree ? tree->folder_of(cgroup_of_task("/proc/self")).value_or("") : "";
    if (!tree || parent_folder_.empty()) {
        throw Error("no cgroup v2 tree is mounted");
    }
    dissolve_abandoned(parent_folder_);
    // Another operf may take ours for abandoned in the moment before it is locked.
    for (int attempt = 0; !cgroup_.fd || access(folder_.c_str(), F_OK) != 0; ++attempt) {
        folder_ = fmt::format("{}/{}{:08x}", parent_folder_, name_prefix, std::random_device{}());
        if (mkdir(folder_.c_str(), 0755) != 0 || attempt > 8) {
            throw os_error("making a cgroup in " + parent_folder_);
        }
        cgroup_ = {lock_folder(folder_, LOCK_EX), tree->name_of(folder_).value_or("")};
    }
    if (!move_process(std::to_string(pid), folder_)) {
        const int reason = errno;
        rmdir(folder_.c_str());
        throw os_error("moving the command into a cgroup", reason);
    }
}

CommandCgroup::~CommandCgroup() {
    dissolve(folder_, parent_folder_);
}

}  // namespace op
