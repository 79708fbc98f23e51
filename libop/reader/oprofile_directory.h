// Reads one of OProfile's sessions into a Session.
#pragma once

#include "libop/reader/directory_reader.h"

namespace op {

[[nodiscard]] OpenDirectory open_oprofile_directory(const std::string& path);

/// Throws if a span of time is asked of a session that OProfile recorded, imported or not.
void require_times(std::string_view driver, const std::string& path);

/// Tells a session that has been loaded what its parts from OProfile lack, imported or not.
void add_oprofile_limits(Session& session, const ImageSearch* search);

}  // namespace op
