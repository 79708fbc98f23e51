#include "daemon/retain/other_sessions.h"

#include "daemon/retain/old_generation.h"
#include "libop/base/content_hash.h"
#include "libop/base/error.h"
#include "libop/format/layout.h"
#include "libop/images/image_store.h"

namespace op {
namespace {

/// Names that start with a dot are the recorder's temporary files.
std::vector<std::string> other_names(const Directory& sessions) {
    std::vector<std::string> names = sessions.list();
    std::erase_if(names, [](const std::string& name) {
        return name == layout::current_session || name.starts_with('.');
    });
    return names;
}

}  // namespace

std::uint64_t space_of_other_files(const Directory& root) {
    const Directory sessions = root.make_directory(layout::sessions);
    const Directory images = root.make_directory(layout::images);
    std::uint64_t bytes = 0;
    for (const Directory* directory : {&root, &sessions, &images}) {
        bytes += disk_usage(stamp_of(directory->fd()).value_or(FileStamp{}).size);
    }
    for (const std::string& name : root.list()) {
        bytes += name == layout::sessions || name == layout::images ? 0 : disk_usage(root, name);
    }
    for (const std::string& name : other_names(sessions)) {
        bytes += disk_usage(sessions, name);
    }
    return bytes;
}

void ImagesOfOthers::add_session(const Directory& directory, const std::stop_token& stop,
                                 NamesByTable& found) const {
    for (const std::string& name : directory.list()) {
        const struct stat status = directory.status_of(name);
        if (layout::kind_of_file(name) != layout::FileKind::tables || !S_ISREG(status.st_mode)) {
            continue;
        }
        const FileStamp stamp = stamp_of(status);
        std::set<std::string>& names = found[stamp];
        if (const auto known = known_.find(stamp); known != known_.end()) {
            names = known->second;
            continue;
        }
        const auto note = [&](const Block&, const TablesPage& page) {
            for (const ImageContent& content : page.contents) {
                std::ranges::copy(stored_names(content), std::inserter(names, names.end()));
            }
        };
        OldGeneration(directory.duplicate(), {{name, stamp.size}}, stop).read_entries<TablesPage>(note);
    }
}

std::optional<std::set<std::string>> ImagesOfOthers::find(const Directory& root,
                                                          const std::stop_token& stop) {
    const Directory sessions = root.make_directory(layout::sessions);
    NamesByTable found;
    try {
        for (const std::string& name : other_names(sessions)) {
            // A link leads to a session that is here under its own name, or that has another image store.
            const bool is_directory = S_ISDIR(sessions.status_of(name).st_mode);
            if (const auto directory = is_directory ? sessions.find_directory(name) : std::nullopt) {
                add_session(*directory, stop, found);
            }
        }
    } catch (const Error&) {
        return std::nullopt;
    }
    known_ = std::move(found);
    std::set<std::string> names;
    for (const auto& [table, its_names] : known_) {
        names.insert(its_names.begin(), its_names.end());
    }
    return names;
}

StoredImages classify_images(const Directory& root, const std::optional<std::set<std::string>>& others) {
    StoredImages images;
    for (FileLength& file : files_in(root.make_directory(layout::images))) {
        if (others && !others->contains(file.name) &&
            is_content_hash(file.name.substr(0, file.name.find('.')))) {
            images.own.push_back(std::move(file));
        } else if (!file.name.starts_with('.')) {
            images.space_of_others += disk_usage(file.length);
        }
    }
    return images;
}

void remove_unused_images(const Directory& root) {
    if (const std::optional<Directory> store = root.find_directory(layout::images)) {
        for (const FileLength& file : classify_images(root, ImagesOfOthers().find(root, {})).own) {
            store->remove(file.name);
        }
    }
}

}  // namespace op
