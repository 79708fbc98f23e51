#include "pp/export/export_parts.h"

#include "libop/base/text.h"
#include "libop/session/hosts.h"
#include "pp/profile/family.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {

std::string profile_title(const Session& session) {
    constexpr std::size_t max_names_in_title = 8;
    std::vector<std::string> names;
    for (const StoredRecording& recording : session.recordings) {
        std::string name(recording.scope == Scope::command ? base_name(recording.target) : recording.target);
        name = name.empty() ? recording.host : name;
        if (!name.empty() && std::ranges::find(names, name) == names.end()) {
            names.push_back(std::move(name));
        }
    }
    return names.empty() ? "profile" : brief_list(names, max_names_in_title);
}

std::vector<std::string> profile_remarks(const Profile& profile) {
    std::vector<std::string> remarks = header_lines(profile);
    if (const std::set<std::string> hosts = hosts_of(profile.session.recordings); !hosts.empty()) {
        remarks.push_back((hosts.size() == 1 ? "Host: " : "Hosts: ") + brief_list(hosts));
    }
    if (const std::string summary = filter_summary(profile); !summary.empty()) {
        remarks.push_back("Selection: " + summary);
    }
    for (const Warning& warning : profile.session.warnings) {
        remarks.push_back("Warning: " + warning.message);
    }
    return remarks;
}

std::string exported_name(const Profile& profile, PlaceId id) {
    const Place& place = profile.places[id];
    const std::string& name = profile.functions[place.function].name;
    if (!name.empty() || profile.session.images[place.image].kind == ImageKind::unknown) {
        return std::string(symbol_name(profile, place));
    }
    return "[unknown] in " + path_label(profile.session.images[place.image].path, false);
}

ExportedCommandLines::ExportedCommandLines(const Profile& profile, const ReportOptions& options)
    : session_(&profile.session),
      by_process_(options.command_lines ? last_command_lines(profile.session, false)
                                        : std::vector<std::string>(profile.session.tasks.id_limit())) {}

const std::string& ExportedCommandLines::of(const Owner& owner) const {
    return by_process_[number_of(owner.task != TaskId::none ? session_->tasks[owner.task].process
                                                            : owner.process)];
}

}  // namespace op
