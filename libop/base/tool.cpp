#include "libop/base/tool.h"

#include "libop/base/file_io.h"
#include "libop/base/notice_log.h"
#include "libop/base/progress.h"
#include "libop/base/text.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <system_error>
#include <tuple>

namespace op {
namespace {

std::string& current_name() {
    static std::string name = "opkin";
    return name;
}

/// Exits silently after `| head`, even if our parent left SIGPIPE ignored or blocked.
void exit_on_broken_pipe(int error_number) {
    pollfd output{.fd = STDOUT_FILENO};
    if (error_number == EPIPE && poll(&output, 1, 0) > 0) {
        std::ignore = std::signal(SIGPIPE, SIG_DFL);
        std::ignore = std::raise(SIGPIPE);
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, SIGPIPE);
        pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
    }
}

}  // namespace

const std::string& tool_name() {
    return current_name();
}

std::string sibling_program(const std::string& name) {
    const std::string self = read_link("/proc/self/exe").value_or("");
    return self.substr(0, self.size() - base_name(self).size()) + name;
}

void notice(std::string_view message) {
    std::string text;
    for (const std::string_view line : split(message, '\n')) {
        text += fmt::format("{}{}\n", text.empty() ? tool_name() + ": " : "  ", printable(line));
    }
    log_notice(text);
    Progress::print_above(text);
}

void print_warning(std::string_view message) {
    notice("warning: " + printable(message));
}

void report_error(const std::exception& exception) {
    if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) {
        notice("out of memory\nFree some, or raise the limit on it: see 'ulimit -v' and 'ulimit -d'.");
        return;
    }
    if (const auto* failure = dynamic_cast<const std::system_error*>(&exception);
        failure != nullptr && failure->what() == errno_text(EAGAIN)) {  // From std::thread.
        notice(
            "cannot start a thread\nRaise the limits on memory and processes: see 'ulimit -v' and 'ulimit "
            "-u'.");
        return;
    }
    const auto* error = dynamic_cast<const Error*>(&exception);
    const std::string cause = printable(exception.what());
    notice(error == nullptr || error->cure().empty() ? cause : cause + "\n" + error->cure());
}

int run_tool(std::string_view name, int argc, char** argv, int (*body)(const Arguments&)) {
    current_name() = name;
    try {
        const int status = body(Arguments(argv + (argc > 0 ? 1 : 0), argv + argc));
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
            throw os_error("cannot write to standard output");
        }
        return status;
    } catch (const Error& error) {
        exit_on_broken_pipe(error.error_number());
        report_error(error);
    } catch (const std::system_error& error) {
        exit_on_broken_pipe(error.code().value());
        report_error(error);
    } catch (const std::exception& error) {
        report_error(error);
    }
    return 1;
}

}  // namespace op
