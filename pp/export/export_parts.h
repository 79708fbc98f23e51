// What the exports say of a profile, besides its samples. Texts are not yet escaped.
#pragma once

#include "pp/report/report_options.h"

namespace op {

/// The programs, cgroups or hosts that were recorded.
[[nodiscard]] std::string profile_title(const Session& session);

/// How it was recorded, and its warnings, which would otherwise stay behind when the file is passed on.
[[nodiscard]] std::vector<std::string> profile_remarks(const Profile& profile);

/// Such as "cpu-clock", with its unit mask if it has one. No two of a profile's events have the same.
[[nodiscard]] std::string event_label(const Profile& profile, const Column& column);

/// Empty texts unless --cmdline was given.
class ExportedCommandLines {
public:
    ExportedCommandLines(const Profile& profile, const ReportOptions& options);

    /// That of the task's process.
    [[nodiscard]] const std::string& of(TaskId task) const;

private:
    const Session* session_;
    std::vector<std::string> by_process_;
};

}  // namespace op
