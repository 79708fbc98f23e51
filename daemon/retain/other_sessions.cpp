#include "daemon/retain/other_sessions.h"

#include "daemon/retain/old_generation.h"
#include "daemon/track/image_keeper.h"
#include "libop/base/error.h"
#include "libop/store/disk_use.h"
#include "libop/store/layout.h"

#include <fcntl.h>

namespace op {
namespace {

/// Names that start with a dot are the recorder's own drafts.
std::vector<std::string> other_names(const Directory& sessions) {
    std::vector<std::string> names = sessions.list();
    std::erase_if(names, [](const std::string& name) {
        return name == layout::current_session || name.starts_with('.');
    });
    return names;
}

}  // namespace

std::uint64_t room_of_the_rest(const Directory& root) {
    const Directory sessions = root.make_folder(layout::sessions);
    const Directory images = root.make_folder(layout::images);
    std::uint64_t room = 0;
    for (const Directory* folder : {&root, &sessions, &images}) {
        room += room_taken(stamp_of(folder->fd()).value_or(FileStamp{}).size);
    }
    for (const std::string& name : root.list()) {
        room += name == layout::sessions || name == layout::images ? 0 : room_taken(root, name);
    }
    for (const std::string& name : other_names(sessions)) {
        room += room_taken(sessions, name);
    }
    return room;
}

std::optional<std::set<std::string>> images_of_other_sessions(const Directory& root,
                                                              const std::stop_token& stop) {
    const Directory sessions = root.make_folder(layout::sessions);
    std::set<std::string> names;
    const auto note = [&](const Block&, const TablesPage& page) {
        for (const ImageContent& content : page.contents) {
            std::ranges::copy(stored_names(content), std::inserter(names, names.end()));
        }
    };
    try {
        for (const std::string& name : other_names(sessions)) {
            // A link leads to a session that is here under its own name, or that has another image store.
            struct stat status{};
            if (fstatat(sessions.fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
                !S_ISDIR(status.st_mode)) {
                continue;
            }
            if (const std::optional<Directory> folder = sessions.find_folder(name)) {
                OldGeneration(folder->duplicate(), files_in(*folder), stop)
                    .read_entries<TablesPage>(layout::tables_prefix, BlockKind::tables, note);
            }
        }
    } catch (const Error&) {
        return std::nullopt;
    }
    return names;
}

}  // namespace op
