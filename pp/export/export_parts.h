// What the exports say of a profile, besides its samples. Texts are not yet escaped.
#pragma once

#include "pp/rows/report_options.h"

namespace op {

/// The programs, cgroups or hosts that were recorded.
[[nodiscard]] std::string profile_title(const Session& session);

/// How it was recorded, and its warnings, so that they travel with the file.
[[nodiscard]] std::vector<std::string> profile_remarks(const Profile& profile);

/// A function's name. Viewers sum by name, so nameless code is labelled with its image.
[[nodiscard]] std::string exported_name(const Profile& profile, PlaceId id);

/// Empty texts unless --cmdline was given.
class ExportedCommandLines {
public:
    ExportedCommandLines(const Profile& profile, const ReportOptions& options);

    /// The command line of the owner's process. The owner may have only a task.
    [[nodiscard]] const std::string& of(const Owner& owner) const;

private:
    const Session* session_;
    std::vector<std::string> by_process_;
};

}  // namespace op
