#include "daemon/jit/jit_files.h"

#include "daemon/system/descriptor_budget.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/file_stamp.h"
#include "libop/base/text.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

namespace op {
namespace {

/// The last number on that line of /proc/PID/status.
std::optional<std::uint64_t> last_on_line(std::string_view status, std::string_view key) {
    const std::size_t start = status.find(key);
    if (start == std::string_view::npos) {
        return std::nullopt;
    }
    const std::string_view line = status.substr(start, status.find('\n', start + 1) - start);
    return parse_number(line.substr(line.rfind('\t') + 1));
}

/// If /tmp is a link, it is followed only as far as the process's own root.
UniqueFd open_tmp(const std::string& process_directory) {
    const UniqueFd root{open((process_directory + "/root").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                 .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    UniqueFd tmp{static_cast<int>(syscall(SYS_openat2, root.get(), "tmp", &how, sizeof how))};
    return tmp ? std::move(tmp)
               : UniqueFd{openat(root.get(), "tmp", O_PATH | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW)};
}

std::string why_stale(Nanoseconds modified, const JitProcess& process) {
    constexpr SignedTime clock_error = 20 * millisecond;
    constexpr Nanoseconds file_server_lead = 2 * second;
    if (const std::optional<SignedTime> written = record_time_of(modified)) {
        return *written < process.born - clock_error ? "is older than the process, so it is an earlier one's"
                                                     : "";
    }
    return modified > wall_clock_now() + file_server_lead
               ? "is dated in the future, so it may be an earlier process's"
               : "";
}

}  // namespace

std::shared_ptr<const JitProcess> find_jit_process(std::uint32_t pid) {
    const std::string directory = fmt::format("/proc/{}", pid);
    const std::string status = read_file(directory + "/status").value_or("");
    const std::optional<TaskStat> stat = read_process_stat(pid);
    const std::optional<std::uint64_t> user =
        last_on_line(status, "\nUid:");  // The one that owns its new files.
    if (!stat || !user) {
        return nullptr;
    }
    auto process = std::make_shared<JitProcess>(JitProcess{
        .pid = pid,
        .ns_pid = static_cast<std::uint32_t>(last_on_line(status, "\nNSpid:").value_or(pid)),
        .user = static_cast<std::uint32_t>(*user),
        .born = static_cast<SignedTime>(record_clock_now() - read_clock(CLOCK_BOOTTIME) +
                                        stat->start_ticks * clock_tick()),
        .has_our_tmp = shares_our_mounts(pid) && read_link(directory + "/root") == "/",
    });
    process->tmp = process->has_our_tmp ? UniqueFd{} : open_tmp(directory);
    if (process->tmp && !may_keep_open(process->tmp.get(), FileNeed::sampled)) {
        process->tmp.reset();
        process->lacks_descriptor = true;
    }
    return process;
}

std::string rejection_reason(int fd, const JitProcess& process) {
    struct stat status{};
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        return S_ISLNK(status.st_mode) ? "is a symbolic link" : "is not a regular file";
    }
    if (status.st_nlink > 1) {
        return "has another hard link";
    }
    return status.st_uid == process.user
               ? ""
               : fmt::format("belongs to user {}, and the process to user {}", status.st_uid, process.user);
}

UniqueFd open_perf_map(const JitProcess& process, std::string& problem) {
    const std::string name = fmt::format("perf-{}.map", process.ns_pid);
    const std::string path = process.has_our_tmp ? "/tmp/" + name : name;
    const UniqueFd handle{openat(process.tmp.get(), path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (!handle) {
        problem = process.lacks_descriptor ? out_of_descriptors : problem;
        return {};
    }
    std::string reason = rejection_reason(handle.get(), process);
    if (reason.empty()) {
        reason = why_stale(stamp_of(handle.get()).value_or(FileStamp{}).modified, process);
    }
    UniqueFd file = reason.empty() ? open_regular_file(descriptor_path(handle.get())) : UniqueFd{};
    if (!file) {
        problem =
            fmt::format("/tmp/{} {}", name, reason.empty() ? "cannot be read: " + errno_text(errno) : reason);
    } else if (!may_keep_open(file.get(), FileNeed::sampled)) {
        file.reset();
        problem = out_of_descriptors;
    }
    return file;
}

}  // namespace op
