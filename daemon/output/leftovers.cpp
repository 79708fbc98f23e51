#include "daemon/output/leftovers.h"

#include "libop/base/error.h"
#include "libop/format/layout.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace op {
namespace {

/// Its recorder was killed before it had written a byte. Saved, it would be a session that nothing can read.
bool was_never_begun(const Directory& session) {
    return session.list() == std::vector<std::string>{layout::manifest} &&
           session.status_of(layout::manifest).st_size == 0;
}

void tidy_sessions(const Directory& sessions) {
    sessions.remove(discarded_session);
    if (const std::optional<Directory> current = sessions.find_directory(layout::current_session)) {
        remove_drafts(*current);
        if (was_never_begun(*current)) {
            current->remove(layout::manifest);
        }
    }
}

}  // namespace

void remove_drafts(const Directory& directory) {
    for (const std::string& name : directory.list()) {
        if (name.starts_with(".copying") || (name.starts_with(".draft.") && name.ends_with(".tmp"))) {
            unlinkat(directory.fd(), name.c_str(), 0);
        }
    }
}

void remove_leftovers(const Directory& session_dir) {
    if (S_ISSOCK(session_dir.status_of("control").st_mode)) {
        unlinkat(session_dir.fd(), "control", 0);
    }
    try {
        if (const std::optional<Directory> images = session_dir.find_directory(layout::images)) {
            remove_drafts(*images);
        }
        if (const std::optional<Directory> sessions = session_dir.find_directory(layout::sessions)) {
            tidy_sessions(*sessions);
        }
    } catch (const Error&) {  // If it matters, whatever needs that directory will say so.
        return;
    }
}

}  // namespace op
