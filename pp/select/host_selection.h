// The part of a specification that chooses whole recordings: by their host, or in a fleet by their labels.
#pragma once

#include "libop/reader/session_reader.h"
#include "pp/select/specification.h"

namespace op {

/// For a SessionReader. Null if the specification keeps every host.
[[nodiscard]] RecordingChooser host_chooser_of(const Specification& specification);

/// KEY, of "KEY=GLOB".
[[nodiscard]] std::string key_of_label(const std::string& item);

[[nodiscard]] bool keeps_labels(const Specification& specification,
                                const std::map<std::string, std::string>& labels);

/// The items of host:, host-exclude: and label: that match nothing, each as "tag:item".
[[nodiscard]] std::vector<std::string> unmatched_host_items(const Specification& specification,
                                                            const Session& session);

}  // namespace op
