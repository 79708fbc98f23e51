#include "daemon/lossless/command_cgroup.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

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

bool move_process(std::string_view pid, const std::string& directory) {
    const UniqueFd members{open((directory + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC)};
    return members && write(members.get(), pid.data(), pid.size()) >= 0;
}

/// False if one of them cannot be moved.
bool move_members(const std::string& directory, const std::string& destination) {
    const std::string members = read_file(directory + "/cgroup.procs").value_or("");
    bool moved_all = true;
    for (const std::string_view pid : split(trim(members), '\n')) {
        // A process of another pid namespace is listed as 0, which when written means the writer.
        moved_all &= pid != "0" && (move_process(pid, destination) || errno == ESRCH);
    }
    return moved_all;
}

/// Removes a cgroup and any that the command made below it. It may take several rounds, as tasks can still
/// fork.
void remove_cgroup(const std::string& directory, const std::string& destination) {
    constexpr int max_rounds = 400;
    constexpr int max_failures = 8;
    for (int round = 0, failures = 0; round < max_rounds && failures < max_failures; ++round) {
        for (const std::string& cgroup : cgroups_deepest_first(directory)) {
            failures += move_members(cgroup, destination) ? 0 : 1;
            if ((rmdir(cgroup.c_str()) == 0 || errno != EBUSY) && cgroup == directory) {
                return;
            }
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

UniqueFd lock_directory(const std::string& directory, int operation) {
    UniqueFd fd{open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    return fd && flock(fd.get(), operation) == 0 ? std::move(fd) : UniqueFd{};
}

/// Whether it has a limit that runtimes use to size their heaps and thread pools.
bool has_limits(const std::string& directory) {
    return std::ranges::any_of(std::array{"/memory.max", "/memory.high", "/cpu.max"}, [&](const char* file) {
        return !read_file(directory + file).value_or("max").starts_with("max");
    });
}

bool is_operf_cgroup(const std::string& directory) {
    return base_name(directory).starts_with(name_prefix);
}

}  // namespace

bool CommandCgroup::remove_if_abandoned(const std::string& directory) {
    if (!is_operf_cgroup(directory)) {
        return true;
    }
    // A live operf holds a lock on its cgroup. The command may have started one of its own.
    std::vector<UniqueFd> locks;
    for (const std::string& cgroup : cgroups_deepest_first(directory)) {
        if (is_operf_cgroup(cgroup) && !locks.emplace_back(lock_directory(cgroup, LOCK_EX | LOCK_NB))) {
            return access(directory.c_str(), F_OK) != 0;
        }
    }
    remove_cgroup(directory, directory.substr(0, directory.rfind('/')));
    return true;
}

CommandCgroup::CommandCgroup() {
    const std::optional<CgroupTree> tree = find_cgroup_tree();
    parent_directory_ = tree ? tree->directory_of(cgroup_of_task("/proc/self")).value_or("") : "";
    if (!tree || parent_directory_.empty()) {
        throw Error("no cgroup v2 tree is mounted");
    }
    mount_point_ = tree->mount_point;
    // Another operf may remove ours as abandoned just before it is locked.
    for (int attempt = 0; !cgroup_.fd || access(directory_.c_str(), F_OK) != 0; ++attempt) {
        directory_ = fmt::format("{}/{}{:08x}", parent_directory_, name_prefix, std::random_device{}());
        if (mkdir(directory_.c_str(), 0755) != 0 || attempt > 8) {
            throw os_error("making a cgroup in " + parent_directory_);
        }
        cgroup_ = {lock_directory(directory_, LOCK_EX), tree->name_of(directory_).value_or("")};
    }
}

int CommandCgroup::enter() const {
    if (!move_process("0", directory_)) {
        return errno;
    }
    // The caller's limits still apply, but a program reads them from its own cgroup. That cannot have
    // controllers while its parent has processes, so bind-mount the parent's files over it.
    const bool shows_limits =
        !has_limits(parent_directory_) ||
        (unshare(CLONE_NEWNS) == 0 && mount(nullptr, mount_point_.c_str(), nullptr, MS_SLAVE, nullptr) == 0 &&
         mount(parent_directory_.c_str(), directory_.c_str(), nullptr, MS_BIND, nullptr) == 0);
    return shows_limits ? 0 : errno;
}

CommandCgroup::~CommandCgroup() {
    remove_cgroup(directory_, parent_directory_);
}

}  // namespace op
