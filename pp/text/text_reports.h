// The writers of opreport's reports in text.
#pragma once

#include "pp/compare/comparison.h"
#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// OProfile's header, or on a terminal screen_header().
void write_header(const Profile& profile, Output& output);

/// The default table: applications, with their images nested beneath them.
void write_image_summary(const Profile& profile, const ReportOptions& options, Output& output);

/// --symbols and --details.
void write_function_list(const Profile& profile, const ReportOptions& options, Output& output);

void write_differences(const Comparison& comparison, const ReportOptions& options, Output& output);

void write_inclusive_list(const Profile& profile, const ReportOptions& options, Output& output);

void write_call_graph(const Profile& profile, const ReportOptions& options, Output& output);

/// This and write_folded_stacks() need a profile with one column.
void write_call_tree(const Profile& profile, const ReportOptions& options, Output& output);

void write_folded_stacks(const Profile& profile, const ReportOptions& options, Output& output);

/// --tree.
void write_task_tree(const Profile& profile, const ReportOptions& options, Output& output);

/// --waits and --critical-path.
void write_wait_list(const Profile& profile, const ReportOptions& options, Output& output);
void write_path_steps(const Profile& profile, const ReportOptions& options, Output& output);

/// --stats, after the tree if --tree was given too.
void write_stats(const Profile& profile, const ReportOptions& options, Output& output);

/// The accounts of the whole session, whatever is selected.
[[nodiscard]] std::vector<std::string> stats_lines(const Session& session);

}  // namespace op
