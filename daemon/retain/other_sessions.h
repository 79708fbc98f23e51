// All in a session directory that is not `current`'s, and that retention therefore leaves alone.
#pragma once

#include "libop/base/directory.h"

#include <optional>
#include <set>
#include <stop_token>

namespace op {

/// The room that everything takes, apart from `current` and the files in the image store.
[[nodiscard]] std::uint64_t room_of_the_rest(const Directory& root);

/// The files of the image store that other sessions refer to. Empty if one of them cannot be read.
[[nodiscard]] std::optional<std::set<std::string>> images_of_other_sessions(const Directory& root,
                                                                            const std::stop_token& stop);

}  // namespace op
