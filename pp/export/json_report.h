// opreport --format=json. Scripts rely on these keys: add to them freely, but never change one.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

#include <set>

namespace op {

void write_json_report(const Profile& profile, const ReportOptions& options, const std::set<View>& views,
                       Output& output);

class JsonWriter;

/// The member "aliases": the other functions that share the code of `place`.
void write_aliases(JsonWriter& json, const Profile& profile, const Place& place);

/// The member "span", if the session was read for one.
void write_span(JsonWriter& json, const Session& session);

}  // namespace op
