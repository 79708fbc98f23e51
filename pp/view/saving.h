// Saves the samples that the view shows, by way of oparchive.
#pragma once

#include "pp/view/pane.h"

namespace op {

/// Throws with oparchive's own message.
/// Returns what to tell the user.
[[nodiscard]] std::string save_scene(const ViewSource& source, const Scene& scene, std::string directory);

}  // namespace op
