#include "daemon/drivers/module_loader.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <thread>

namespace op {
namespace {

constexpr const char* module_name = "opkin";

/// Returns the last line of modprobe's output if it fails.
std::optional<std::string> run_modprobe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        return errno_text(errno);
    }
    const UniqueFd output{ends[0]};
    UniqueFd child_end{ends[1]};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, child_end.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, child_end.get(), STDERR_FILENO);
    std::string program = "modprobe";
    std::string argument = module_name;
    const std::array<char*, 3> argv{program.data(), argument.data()};
    pid_t child = 0;
    int reason = ENOENT;
    for (const char* path : {"modprobe", "/sbin/modprobe", "/usr/sbin/modprobe"}) {
        reason =
            reason == ENOENT ? posix_spawnp(&child, path, &actions, nullptr, argv.data(), environ) : reason;
    }
    posix_spawn_file_actions_destroy(&actions);
    child_end.reset();
    if (reason != 0) {
        return "modprobe could not be run: " + errno_text(reason);
    }
    const std::string text = read_all(output.get()).value_or("");
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    if (is_module_loaded()) {
        return std::nullopt;
    }
    const std::vector<std::string_view> lines = split(trim(text), '\n');
    return lines.empty() ? "modprobe did not load it, and gave no reason" : std::string(lines.back());
}

}  // namespace

bool is_module_loaded() {
    return access("/sys/module/opkin", F_OK) == 0 ||
           ("\n" + read_file("/proc/modules").value_or("")).find("\nopkin ") != std::string::npos;
}

void load_module() {
    if (is_module_loaded()) {
        return;
    }
    if (access("/proc/modules", F_OK) != 0) {
        throw Error("the module cannot be loaded: this kernel has no support for loadable modules",
                    "Use --driver=auto and --nmi-source=auto, which go on with perf events.");
    }
    if (const std::optional<std::string> failure = run_modprobe()) {
        throw Error(
            "the module cannot be loaded: " + *failure,
            "As root, build it for the running kernel and install it: make module && make install-module.\n"
            "Under Secure Boot it must be signed. --driver=auto goes on with perf events.");
    }
}

void unload_module() {
    // The kernel closes a recorder's files shortly after it exits, so retry.
    for (int tries_left = 50; is_module_loaded() && syscall(SYS_delete_module, module_name, O_NONBLOCK) != 0;
         --tries_left) {
        const int reason = errno;
        if (reason == ENOENT) {
            return;
        }
        if (reason != EWOULDBLOCK || tries_left == 0) {
            throw os_error("cannot unload the module", reason,
                           reason == EWOULDBLOCK ? "Another recorder is using it. Shut that one down first."
                                                 : "Run as root.");
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
}

}  // namespace op
