#include "daemon/retain/generation_swap.h"

#include "daemon/output/generation_recovery.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/format/layout.h"
#include "libop/images/disk_use.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdio>

namespace op {
namespace {

void copy_appended(const Directory& old, const std::vector<FileLength>& compacted, SessionWriter& writer) {
    for (const FileLength& file : files_in(old)) {
        const auto known = std::ranges::lower_bound(compacted, file.name, {}, &FileLength::name);
        const bool is_new = known == compacted.end() || known->name != file.name;
        const std::uint64_t start = std::max<std::uint64_t>(is_new ? 0 : known->length, file_header_size);
        if (file.length > start && layout::is_session_file(file.name)) {
            const std::string growth =
                read_at(old.open_file(file.name, O_RDONLY).get(), start, file.length - start);
            if (growth.size() != file.length - start) {
                throw os_error("cannot read " + old.path_of(file.name), EIO);
            }
            writer.append(file.name, growth);
        }
    }
}

/// Moves any other files that people have put in the directory.
void move_foreign_files(const Directory& from, const std::vector<std::string>& names, const Directory& to) {
    for (const std::string& name : names) {
        if (!layout::is_session_file(name)) {
            renameat(from.fd(), name.c_str(), to.fd(), name.c_str());
        }
    }
}

void exchange(const Directory& sessions) {
    if (renameat2(sessions.fd(), spare_generation, sessions.fd(), layout::current_session, RENAME_EXCHANGE) ==
        0) {
        return;
    }
    if (errno != EINVAL && errno != ENOSYS) {
        throw os_error("cannot replace " + sessions.path_of(layout::current_session));
    }
    sessions.rename(layout::current_session, replaced_generation);
    try {
        sessions.rename(spare_generation, layout::current_session);
    } catch (const Error&) {
        sessions.rename(replaced_generation, layout::current_session);
        throw;
    }
    renameat(sessions.fd(), replaced_generation, sessions.fd(), spare_generation);
}

}  // namespace

Directory make_spare_generation(const Directory& sessions) {
    remove_spare_generation(sessions);
    return sessions.make_directory(spare_generation);
}

void swap_generations(const Directory& sessions, const Directory& old,
                      const std::vector<FileLength>& compacted, NewGeneration& next) {
    copy_appended(old, compacted, next.writer);
    if (sessions.status_of(layout::current_session).st_ino !=
        stamp_of(old.fd()).value_or(FileStamp{}).inode) {
        throw Error(old.path() + " was moved while it was being compacted");
    }
    const std::vector<std::string> names = old.list();
    exchange(sessions);
    move_foreign_files(old, names, next.folder->folder());
    next.folder->renamed_to(old.path());
}

bool is_spare_generation_read(const Directory& sessions) {
    const std::optional<Directory> directory = sessions.find_directory(spare_generation);
    return directory && flock(directory->fd(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void remove_spare_generation(const Directory& sessions) {
    // Remove the manifest first: that tells a running report that it may have missed some files.
    if (const std::optional<Directory> directory = sessions.find_directory(spare_generation)) {
        flock(directory->fd(), LOCK_EX | LOCK_NB);
        directory->remove(layout::manifest);
        sessions.remove(spare_generation);
    }
}

}  // namespace op
