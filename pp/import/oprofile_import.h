// Converts OProfile's sessions and sample files.
#pragma once

#include "pp/import/import_options.h"

namespace op {

/// To the layout of x86-64, as OProfile's opimport does.
void convert_oprofile_file(const std::string& source, const ImportOptions& options);

/// To a session of ours, with copies of its binaries.
void convert_oprofile_session(const std::string& source, const std::string& destination_path,
                              const ImportOptions& options);

}  // namespace op
