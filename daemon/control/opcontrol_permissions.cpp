#include "daemon/control/opcontrol_permissions.h"

#include "daemon/perf/perf_refusal.h"
#include "libop/events/machine.h"
#include "libop/format/layout.h"

#include <fmt/format.h>

namespace op {
namespace {

bool can_access(const std::string& session_dir, std::string_view entry, int mode) {
    return access(fmt::format("{}/{}", session_dir, entry).c_str(), mode) == 0;
}

/// Whether the session directory's permissions allow this action on its daemon or its sessions.
bool session_dir_allows(const OpcontrolRequest& request) {
    const std::string directory = request.effective_session_dir();
    const bool may_read = can_access(directory, layout::sessions, R_OK);
    if (request.action == Action::status) {
        return may_read;
    }
    if (may_read && !can_access(directory, layout::sessions, W_OK)) {
        throw Error(
            fmt::format("you may read the sessions in {}, but not change them or control their daemon",
                        directory),
            "That takes root, or the user who records there.");
    }
    // Any user may --reset or --save in a directory that their own operf made.
    return request.acts_on_files() ? request.session_dir.has_value() : can_access(directory, "control", W_OK);
}

}  // namespace

void require_permission(const OpcontrolRequest& request) {
    if (request.starts() && !may_sample_cpus()) {
        throw sampling_error("an event", 0, {}, errno);
    }
    if (geteuid() == 0 || request.action == Action::dump) {
        return;
    }
    const bool acts_on_session_dir = !request.stores_settings() && request.action != Action::deinit;
    if (!(acts_on_session_dir && session_dir_allows(request)) && !may_sample_cpus()) {
        throw Error(
            "without root, only --dump and --list-events work",
            "Use sudo, or profile a command of your own with 'operf COMMAND'.\n"
            "The group that a daemon was given with --group may use --status too, with its --session-dir.");
    }
}

}  // namespace op
