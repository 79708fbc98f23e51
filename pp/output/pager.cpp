#include "pp/output/pager.h"

#include "libop/base/file_io.h"
#include "libop/base/notice_log.h"
#include "libop/base/text.h"
#include "libop/files/users.h"
#include "pp/output/terminal.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

namespace op {
namespace {

/// Empty if the user has not chosen one.
std::optional<std::string> chosen_pager() {
    for (const char* name : {"OPKIN_PAGER", "PAGER"}) {
        if (const char* command = std::getenv(name)) {
            return std::string(trim(command));
        }
    }
    return std::nullopt;
}

void set_options_of_less() {
    // F: end if it fits after all. R: pass colours. X: leave the report on the screen.
    const char* own = std::getenv("LESS");
    setenv("LESS", own != nullptr ? fmt::format("-R {}", own).c_str() : "FRX", 1);
    if (sudo_caller()) {  // Or its ! would start a shell as root.
        setenv("LESSSECURE", "1", 1);
    }
}

/// Returns its wait status, or nothing if it could not be started.
std::optional<int> run_pager(Arguments command, int input) {
    std::vector<char*> words(command.size() + 1);
    std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t actions{};
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);

    // A pager survives Ctrl-C. If this process did not, the shell and the pager would both read the keys. An
    // exec resets a handler, where it would keep SIG_IGN.
    const auto on_interrupt = std::signal(SIGINT, [](int) {});
    const auto on_quit = std::signal(SIGQUIT, [](int) {});
    pid_t pid = 0;
    int status = 0;
    const bool has_started = posix_spawnp(&pid, words.front(), &actions, nullptr, words.data(), environ) == 0;
    if (has_started) {
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    }
    std::ignore = std::signal(SIGINT, on_interrupt);
    std::ignore = std::signal(SIGQUIT, on_quit);
    posix_spawn_file_actions_destroy(&actions);
    return has_started ? std::optional(status) : std::nullopt;
}

}  // namespace

Option no_pager_option(bool& is_given) {
    keep_notices();
    return {"no-pager", 0, "", "on a terminal, do not show long output through $PAGER", set_flag(is_given)};
}

bool may_use_pager() {
    const pid_t foreground = tcgetpgrp(STDOUT_FILENO);  // It fails unless this is the controlling terminal.
    if (isatty(STDOUT_FILENO) == 0 || (foreground > 0 && foreground != getpgrp())) {
        return false;
    }
    if (const std::optional<std::string> pager = chosen_pager()) {
        return !pager->empty() && *pager != "cat";
    }
    const char* type = std::getenv("TERM");
    return foreground > 0 && type != nullptr && *type != '\0' && std::string_view(type) != "dumb";
}

bool show_in_pager(std::string_view report) {
    const std::string notices = isatty(STDERR_FILENO) != 0 ? kept_notices() : "";
    const std::size_t width = terminal_width(STDOUT_FILENO);
    const std::size_t height = terminal_height(STDOUT_FILENO);
    if (rows_filled(notices, width, height) + rows_filled(report, width, height) < height) {  // And a prompt.
        return false;
    }
    // With a file in place of a pipe, the pager knows the length, and the offset shows whether it read any.
    const UniqueFd file{memfd_create("report", MFD_CLOEXEC)};
    if (!file) {
        return false;
    }
    write_all(file.get(), notices, "the pager's input");
    write_all(file.get(), report, "the pager's input");
    lseek(file.get(), 0, SEEK_SET);
    set_options_of_less();
    const auto shows = [&](const Arguments& command) {
        return run_pager(command, file.get()) == 0 || lseek(file.get(), 0, SEEK_CUR) != 0;
    };
    const std::optional<std::string> pager = chosen_pager();
    if (!pager) {
        return shows({"less"}) || shows({"more"});
    }
    if (shows({"/bin/sh", "-c", *pager})) {
        return true;
    }
    notice(fmt::format("the pager '{}' failed\nSet PAGER or OPKIN_PAGER to another, or give --no-pager.",
                       *pager));
    return false;
}

}  // namespace op
