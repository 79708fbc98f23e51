// Finds the folders of the sessions that a report is about, and says where their images may be.
#pragma once

#include "libop/base/command_line.h"
#include "pp/query/query.h"

namespace op {

/// An empty `session_dir` means the default, which is announced on standard error. Throws, saying what
/// there is instead, unless each session is there to be read.
[[nodiscard]] std::vector<std::string> find_sessions(const std::string& session_dir,
                                                     const Specification& specification);

/// From the query's options and its archive. Throws for a root that is not there.
[[nodiscard]] std::shared_ptr<const ImageSearch> image_search_of(const Query& query);

/// Appends --root, --image-path and --trust-binaries.
void add_image_search_options(std::vector<Option>& options, ImageSearch& search);

}  // namespace op
