#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace op {

/// The build ID among raw ELF notes, such as those of /sys/kernel/notes. Empty if there is none.
[[nodiscard]] std::string find_build_id_note(std::string_view notes, std::uint64_t alignment = 4);

}  // namespace op
