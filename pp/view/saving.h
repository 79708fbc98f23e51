// Saves the samples that the view shows, by way of oparchive.
#pragma once

#include "pp/view/pane.h"

namespace op {

/// Throws with oparchive's own message.
void save_scene(const ViewSource& source, const Scene& scene, const std::string& directory);

}  // namespace op
