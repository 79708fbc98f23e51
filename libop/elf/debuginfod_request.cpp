#include "libop/elf/debuginfod_request.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace op {
namespace {

// The child writes a space each time data arrives, and finally "ERRNO PATH" and a NUL.
constexpr int reply_fd = 3;

using ProgressCallback = int (*)(void* client, long done, long total);

template <class Function>
Function* library_function(const char* name) {
    static void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

int report_progress(void* client, long done, long /*total*/) {
    static auto* const get_url = library_function<const char*(void*)>("debuginfod_get_url");
    static long last_done = -1;
    // Until a server has begun to send, there is no URL, and `done` only counts the calls.
    if (get_url != nullptr && get_url(client) != nullptr && std::exchange(last_done, done) != done) {
        return write(reply_fd, " ", 1) == 1 ? 0 : 1;
    }
    return 0;
}

DebuginfodReply ask_library(const std::string& urls, std::string_view build_id) {
    // NOLINTBEGIN(concurrency-mt-unsafe): the child has one thread.
    setenv("DEBUGINFOD_URLS", urls.c_str(), 1);
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", 0);
    // NOLINTEND(concurrency-mt-unsafe)
    auto* begin = library_function<void*()>("debuginfod_begin");
    auto* watch = library_function<void(void*, ProgressCallback)>("debuginfod_set_progressfn");
    auto* find = library_function<int(void*, const char*, int, char**)>("debuginfod_find_debuginfo");
    if (begin == nullptr || watch == nullptr || find == nullptr) {
        return {.error = ELIBACC};
    }
    void* client = begin();
    if (client == nullptr) {
        return {.error = ENOMEM};
    }
    watch(client, report_progress);
    char* path = nullptr;
    const int result = find(client, build_id.data(), static_cast<int>(build_id.size()), &path);
    return result < 0 ? DebuginfodReply{.error = -result} : DebuginfodReply{.path = path};
}

[[noreturn]] void reply_and_exit(const std::string& urls, std::string_view build_id, int pipe) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(pipe, reply_fd);
    closefrom(reply_fd + 1);  // Another thread may be waiting for EOF on a pipe that we inherited.
    try {
        const DebuginfodReply reply = ask_library(urls, build_id);
        write_all(reply_fd, fmt::format("{} {}", reply.error, reply.path) + '\0', "a pipe");
    } catch (...) {
        _exit(1);
    }
    _exit(0);
}

DebuginfodReply await_reply(int pipe, std::chrono::milliseconds timeout) {
    std::string text;
    while (!text.ends_with('\0')) {
        pollfd readable{.fd = pipe, .events = POLLIN};
        if (TEMP_FAILURE_RETRY(poll(&readable, 1, static_cast<int>(timeout.count()))) <= 0) {
            return {.error = ETIME};
        }
        std::array<char, 4096> chunk{};
        const ssize_t size = TEMP_FAILURE_RETRY(read(pipe, chunk.data(), chunk.size()));
        if (size <= 0) {
            return {.error = EIO};
        }
        text.append(chunk.data(), static_cast<std::size_t>(size));
        text.erase(0, text.find_first_not_of(' '));
    }
    text.pop_back();
    const std::size_t space = text.find(' ');
    return {text.substr(space + 1), static_cast<int>(parse_number(text.substr(0, space)).value_or(EIO))};
}

}  // namespace

DebuginfodReply request_debug_file(const std::string& urls, std::string_view build_id,
                                   std::chrono::seconds timeout) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        return {.error = errno};
    }
    const UniqueFd reader{ends[0]};
    UniqueFd writer{ends[1]};
    const pid_t child = fork();
    if (child < 0) {
        return {.error = errno};
    }
    if (child == 0) {
        reply_and_exit(urls, build_id, writer.get());
    }
    writer.reset();
    DebuginfodReply reply = await_reply(reader.get(), timeout);
    if (reply.error == ETIME) {
        kill(child, SIGKILL);
    }
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    return reply;
}

}  // namespace op
