#include "daemon/perf/perf_refusal.h"

#include "libop/events/machine.h"

#include <fmt/format.h>
#include <linux/capability.h>

namespace op {
namespace {

/// `without_root` names an alternative that needs no per-CPU events.
std::string permission_cure(const Target& target, int error_number, std::string_view without_root) {
    const std::int64_t paranoid = kernel_setting("perf_event_paranoid").value_or(2);
    const int needed = target.per_task() ? 2 : 0;
    // At Debian's level 3, only CAP_SYS_ADMIN is exempt.
    const bool exempt = has_capability(CAP_SYS_ADMIN) || (paranoid <= 2 && has_capability(CAP_PERFMON));
    if (paranoid > needed && (!exempt || error_number != EPERM)) {
        return fmt::format(
            "kernel.perf_event_paranoid is {0}; this needs {1} or lower, or {2}.\n"
            "Run as root, or change the setting: sysctl kernel.perf_event_paranoid={1}{3}",
            paranoid, needed, paranoid > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON",
            target.per_task() || paranoid > 2 ? "" : fmt::format("\nWithout root, {}.", without_root));
    }
    if (target.scope == Scope::processes && error_number == EACCES) {
        return "The process is another user's, or setuid. Run as its owner or as root.";
    }
    return "A seccomp filter or a security module forbids perf_event_open.\n"
           "In a container, add the capability: --cap-add PERFMON.";
}

std::string cure(const Target& target, int error_number, std::string_view without_root) {
    if (error_number == ENOENT && target.scope == Scope::cgroup && !may_sample_cgroup(target.cgroup_fd)) {
        return "Perf events do not know that cgroup. If no controller was ever enabled in its tree, enable "
               "one:\n"
               "echo +pids > cgroup.subtree_control, in the tree's top folder.";
    }
    switch (error_number) {
        case EACCES:
        case EPERM:
            return permission_cure(target, error_number, without_root);
        case ENOSYS:
            return "This kernel or sandbox has no perf events. Use a kernel built with CONFIG_PERF_EVENTS.";
        case ENOENT:
        case EOPNOTSUPP:
        case ENODEV:
            return "This machine cannot use that event. cpu-clock works everywhere.";
        case EINVAL:
        case E2BIG:
            return "opkin needs Linux 5.10 or later, and an event that this CPU has.";
        case EBUSY:
            return "Another program has taken the counters. Stop it, or use the event cpu-clock.";
        default:
            return {};
    }
}

}  // namespace

Error sampling_error(std::string_view what, int cpu, const Target& target, int error_number) {
    const std::string subject = target.scope == Scope::machine ? "all CPUs" : target.description;
    return os_error(fmt::format("cannot sample {}: opening {} on CPU {}", subject, what, cpu), error_number,
                    cure(target, error_number, "'operf COMMAND' profiles one command"));
}

Error counting_error(std::string_view what, const Target& target, int error_number) {
    return os_error(fmt::format("cannot count {} for {}", what, target.description), error_number,
                    cure(target, error_number, "'ocount COMMAND' counts one command"));
}

}  // namespace op
