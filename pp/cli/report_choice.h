// Decides which report a command line asks for.
#pragma once

#include "pp/cli/comparison_reports.h"
#include "pp/cli/report_arguments.h"

#include <functional>
#include <variant>

namespace op {

/// A report of one profile.
struct ProfileReport {
    enum class Form : std::uint8_t { text_with_header, text, binary };

    std::function<void(const Profile&, const ReportOptions&, Output&)> write;
    Form form = Form::text;
};

using ReportKind = std::variant<ProfileReport, DifferentialReport, DiffOptions>;

/// Also completes `typed.options` and its query for that report. Throws for an option that contradicts the
/// report, and prints a notice for one that has no effect on it.
[[nodiscard]] ReportKind choose_report(ReportArguments& typed);

/// Its part for --diff, which takes OLD and NEW from the operands.
[[nodiscard]] DiffOptions choose_diff(ReportArguments& typed);

}  // namespace op
