// Reads one of OProfile's sessions into a Session.
#pragma once

#include "libop/reader/folder_reader.h"

namespace op {

[[nodiscard]] OpenFolder open_oprofile_folder(const std::string& path);

/// The refusal of a span in a session that OProfile recorded, imported or not.
[[nodiscard]] Error no_times_in(const std::string& path);

}  // namespace op
