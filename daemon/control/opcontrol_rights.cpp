#include "daemon/control/opcontrol_rights.h"

#include "daemon/perf/perf_refusal.h"
#include "daemon/settings/settings_store.h"
#include "libop/events/machine.h"

#include <fmt/format.h>

namespace op {
namespace {

bool may_use(const std::string& session_dir, std::string_view entry, int mode) {
    return access(fmt::format("{}/{}", session_dir, entry).c_str(), mode) == 0;
}

/// For the actions on a daemon or its sessions. False if the folder gives this user no right to it.
bool folder_allows(const OpcontrolRequest& request) {
    const std::string folder =
        request.session_dir ? *request.session_dir : SettingsStore(false).in_force().session_dir;
    const bool may_read = may_use(folder, layout::sessions, R_OK);
    if (request.action == Action::status) {
        return may_read;
    }
    if (may_read && !may_use(folder, layout::sessions, W_OK)) {
        throw Error(
            fmt::format("you may read the sessions in {}, but not change them or control their daemon",
                        folder),
            "That takes root, or the user who records there.");
    }
    // Anyone's operf makes a folder in which --reset and --save are of use.
    const bool acts_on_files = request.action == Action::reset || request.action == Action::save;
    return acts_on_files ? request.session_dir.has_value() : may_use(folder, "control", W_OK);
}

}  // namespace

void require_permission(const OpcontrolRequest& request) {
    if (request.starts() && !may_sample_cpus()) {
        throw perf_refusal("an event", 0, {}, errno);
    }
    if (geteuid() == 0 || request.action == Action::dump) {
        return;
    }
    const bool acts_on_folder = !request.stores_settings() && request.action != Action::deinit;
    if (!(acts_on_folder && folder_allows(request)) && !may_sample_cpus()) {
        throw Error(
            "without root, only --dump and --list-events work",
            "Use sudo, or profile a command of your own with 'operf COMMAND'.\n"
            "The group that a daemon was given with --group may use --status too, with its --session-dir.");
    }
}

}  // namespace op
