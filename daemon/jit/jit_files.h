// Finds the files in which a runtime names its generated code.
//
// They are another user's input to a recorder that may be root, in a directory that anyone can write to. So
// only a regular file of the process's own user is read, reached through no link, and only so much of it.
#pragma once

#include "daemon/system/file_times.h"
#include "libop/base/unique_fd.h"

#include <memory>
#include <string>

namespace op {

/// What is needed to find a process's files, and cannot be had once it has gone.
struct JitProcess {
    std::uint32_t pid = 0;
    std::uint32_t ns_pid = 0;  ///< In its own pid namespace.
    std::uint32_t user = 0;
    SignedTime born = 0;
    UniqueFd tmp;                   ///< /tmp in its mount namespace, unless that is ours.
    bool has_our_tmp = false;       ///< Holding it would keep it from being unmounted.
    bool lacks_descriptor = false;  ///< That is why `tmp` is empty.
};

/// Null if the process has gone.
[[nodiscard]] std::shared_ptr<const JitProcess> find_jit_process(std::uint32_t pid);

/// /tmp/perf-PID.map. Empty if there is none; `problem` is set if there is one that must not be read.
[[nodiscard]] UniqueFd open_perf_map(const JitProcess& process, std::string& problem);

/// Empty if the file may be read, else why not.
[[nodiscard]] std::string rejection_reason(int fd, const JitProcess& process);

}  // namespace op
