#include "pp/view/live_recording.h"

#include "pp/view/child_program.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace op {
namespace {

/// Runs operf until it ends or optop has gone, and writes its status to `statuses`.
void supervise(pid_t operf, int gone, int statuses) {
    constexpr int patience_ms = 3000;
    const UniqueFd ended{static_cast<int>(syscall(SYS_pidfd_open, operf, 0))};
    std::array<pollfd, 2> events{{{ended.get(), POLLIN, 0}, {gone, POLLIN, 0}}};
    TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1));
    if (events[0].revents == 0) {
        // Its samples are of no more use, but a command should have the chance to end well.
        kill(-operf, SIGTERM);
        poll(events.data(), 1, patience_ms);
        kill(-operf, SIGKILL);
    }
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(operf, &status, 0));
    const int exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    std::ignore = write(statuses, &exit_status, sizeof exit_status);
    Guardian::wait_until_gone(gone);
}

}  // namespace

LiveRecording::LiveRecording(const Arguments& arguments)
    : session_dir_(std::filesystem::temp_directory_path() / "optop.XXXXXX") {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0 || mkdtemp(session_dir_.data()) == nullptr) {
        throw os_error("cannot make a scratch directory", errno,
                       "Set TMPDIR to a directory that you can write.");
    }
    statuses_.reset(ends[0]);
    const UniqueFd reporting{ends[1]};
    const std::string log = session_dir_ + "/output";
    output_.reset(open(log.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
    messages_.reset(memfd_create("operf", MFD_CLOEXEC));
    session_dir_ += "/session";
    guardian_.emplace([&](int gone) {
        Arguments all{"--session-dir=" + session_dir_, "--early-window", "--join-output"};
        all.insert(all.end(), arguments.begin(), arguments.end());
        const auto remove = [&] { std::filesystem::remove_all(std::filesystem::path(log).parent_path()); };
        try {
            supervise(start_sibling("operf", all, output_.get(), messages_.get()), gone, reporting.get());
        } catch (const Error&) {
            remove();
            throw;
        }
        remove();
        return 0;
    });
}

std::optional<int> LiveRecording::exit_status() {
    // The pipe ends early only if operf could not be started.
    if (int status = 1; !status_ && read(statuses_.get(), &status, sizeof status) >= 0) {
        status_ = status;
    }
    return status_;
}

void LiveRecording::finish(bool has_failed) {
    guardian_.reset();
    const auto copy = [](const UniqueFd& from, std::ostream& to) {
        to << std::ifstream("/proc/self/fd/" + std::to_string(from.get())).rdbuf() << std::flush;
    };
    copy(output_, std::cout);
    if (has_failed) {
        copy(messages_, std::cerr);
    }
}

}  // namespace op
