// opreport's formats: what each needs of the query, which options it obeys, and who writes it.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

#include <span>

namespace op {

struct FormatInfo {
    Format format = Format::text;
    std::string_view name;
    /// Completes the query. Refuses an option that contradicts the format, and mentions one that is idle.
    void (*prepare)(ReportOptions&) = nullptr;
    void (*write)(const Profile&, const ReportOptions&, Output&) = nullptr;
    bool is_binary = false;
};

[[nodiscard]] std::span<const FormatInfo> all_formats();
[[nodiscard]] const FormatInfo& format_info(Format format);

/// Unless --no-header was given.
void write_text_header(const Profile& profile, const ReportOptions& options, Output& output);

}  // namespace op
