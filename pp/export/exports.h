// The writers of opreport's formats for other programs. Each is in a source file of its own.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"
#include "pp/source/source_search.h"

namespace op {

/// The text reports' rows, flat, so that a column can be summed. The query must be the one that the text
/// report would make.
void write_csv_report(const Profile& profile, const ReportOptions& options, Output& output);

/// Scripts rely on its keys: add to them freely, but never change one.
void write_json_report(const Profile& profile, const ReportOptions& options, Output& output);

class JsonWriter;
struct Elapsed;

/// The members "cpu_ns", "elapsed_ns", "cpus_busy" and "mostly_waited".
void write_elapsed(JsonWriter& json, const Elapsed& elapsed);

/// The member "span", if the session was read for one.
void write_span(JsonWriter& json, const Session& session);

/// The members "waits" and "critical_path".
void write_waits(JsonWriter& json, const Profile& profile);
void write_critical_path(JsonWriter& json, const Profile& profile);

/// The query must have asked for spans, and counted tasks.
void write_trace_file(const Profile& profile, const ReportOptions& options, Output& output);

/// OProfile's schema 3.1. The query must have Separated::in_owners.
void write_xml_report(const Profile& profile, const ReportOptions& options, Output& output);

/// The viewer in page/, with the profile inside. The query must have asked for stacks, lines, time slots,
/// spans, and the tasks in owners.
void write_html_page(const std::optional<SourceSearch>& sources, const Profile& profile,
                     const ReportOptions& options, Output& output);

/// A flame graph. The profile must have stacks with their processes, and one column.
void write_svg_report(const Profile& profile, const ReportOptions& options, Output& output);

/// pprof's profile.proto, compressed with gzip. The profile must have stacks with lines, and events for
/// columns. The fields of its owners become labels.
void write_pprof_file(const Profile& profile, const ReportOptions& options, Output& output);

/// The viewer's own JSON, with a profile for each event and group. The profile must have stacks, and events
/// for columns.
void write_speedscope_file(const Profile& profile, const ReportOptions& options, Output& output);

/// For KCachegrind and callgrind_annotate. The profile must have stacks with lines, and events for columns.
void write_callgrind_file(const Profile& profile, const ReportOptions& options, Output& output);

}  // namespace op
