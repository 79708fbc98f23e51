#include "daemon/lossless/command_cgroup.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>

namespace op {
namespace {

constexpr std::string_view name_prefix = "opkin-operf-";

/// Without a call to the kernel for each of a cgroup's many files: every start looks through the whole tree.
void add_children(std::string folder, std::vector<std::string>& folders) {
    struct stat status{};
    if (stat(folder.c_str(), &status) != 0 || status.st_nlink == 2) {
        return;
    }
    folder += '/';
    DIR* listing = opendir(folder.c_str());
    if (listing == nullptr) {
        return;
    }
    while (const dirent* entry = readdir(listing)) {
        if (const std::string name = entry->d_name; entry->d_type == DT_DIR && name != "." && name != "..") {
            folders.push_back(folder + name);
        }
    }
    closedir(listing);
}

bool move_process(std::string_view pid, const std::string& folder) {
    const UniqueFd members{open((folder + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC)};
    return members && write(members.get(), pid.data(), pid.size()) >= 0;
}

/// False if one of them cannot be moved.
bool move_members(const std::string& folder, const std::string& heir) {
    const std::string members = read_file(folder + "/cgroup.procs").value_or("");
    bool moved_all = true;
    for (const std::string_view pid : split(trim(members), '\n')) {
        // A process of another pid namespace is listed as 0, which when written means the writer.
        moved_all &= pid != "0" && (move_process(pid, heir) || errno == ESRCH);
    }
    return moved_all;
}

/// Removes a cgroup and any that the command made below it. It takes rounds, as tasks may still fork.
void dissolve(const std::string& folder, const std::string& heir) {
    constexpr int most_rounds = 400;
    constexpr int most_failures = 8;
    for (int round = 0, failures = 0; round < most_rounds && failures < most_failures; ++round) {
        for (const std::string& cgroup : cgroups_deepest_first(folder)) {
            failures += move_members(cgroup, heir) ? 0 : 1;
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

/// Those that runtimes size their heaps and thread pools by.
bool has_limits(const std::string& folder) {
    return std::ranges::any_of(std::array{"/memory.max", "/memory.high", "/cpu.max"}, [&](const char* file) {
        return !read_file(folder + file).value_or("max").starts_with("max");
    });
}

bool is_operfs(const std::string& folder) {
    return base_name(folder).starts_with(name_prefix);
}

}  // namespace

std::vector<std::string> cgroups_deepest_first(const std::string& folder) {
    std::vector<std::string> subtree{folder};
    for (std::size_t next = 0; next < subtree.size(); ++next) {
        add_children(subtree[next], subtree);
    }
    std::ranges::reverse(subtree);
    return subtree;
}

bool CommandCgroup::remove_if_abandoned(const std::string& folder) {
    if (!is_operfs(folder)) {
        return true;
    }
    // A live operf holds a lock on its cgroup. The command may have started one of its own.
    std::vector<UniqueFd> locks;
    for (const std::string& cgroup : cgroups_deepest_first(folder)) {
        if (is_operfs(cgroup) && !locks.emplace_back(lock_folder(cgroup, LOCK_EX | LOCK_NB))) {
            return access(folder.c_str(), F_OK) != 0;
        }
    }
    dissolve(folder, folder.substr(0, folder.rfind('/')));
    return true;
}

CommandCgroup::CommandCgroup() {
    const std::optional<CgroupTree> tree = find_cgroup_tree();
    parent_folder_ = tree ? tree->folder_of(cgroup_of_task("/proc/self")).value_or("") : "";
    if (!tree || parent_folder_.empty()) {
        throw Error("no cgroup v2 tree is mounted");
    }
    mount_point_ = tree->mount_point;
    // Another operf may take ours for abandoned in the moment before it is locked.
    for (int attempt = 0; !cgroup_.fd || access(folder_.c_str(), F_OK) != 0; ++attempt) {
        folder_ = fmt::format("{}/{}{:08x}", parent_folder_, name_prefix, std::random_device{}());
        if (mkdir(folder_.c_str(), 0755) != 0 || attempt > 8) {
            throw os_error("making a cgroup in " + parent_folder_);
        }
        cgroup_ = {lock_folder(folder_, LOCK_EX), tree->name_of(folder_).value_or("")};
    }
}

int CommandCgroup::enter() const {
    if (!move_process("0", folder_)) {
        return errno;
    }
    // The caller's limits still hold, but a program looks for them in its own cgroup. That cannot have any
    // while the caller's has processes, so the program is shown the caller's files in their place.
    const bool shows_limits =
        !has_limits(parent_folder_) ||
        (unshare(CLONE_NEWNS) == 0 && mount(nullptr, mount_point_.c_str(), nullptr, MS_SLAVE, nullptr) == 0 &&
         mount(parent_folder_.c_str(), folder_.c_str(), nullptr, MS_BIND, nullptr) == 0);
    return shows_limits ? 0 : errno;
}

CommandCgroup::~CommandCgroup() {
    dissolve(folder_, parent_folder_);
}

}  // namespace op
