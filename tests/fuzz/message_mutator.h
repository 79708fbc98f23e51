// Changes one field of a Protocol Buffers message. Changing bytes at random mostly spoils the lengths around
// them, and then nothing gets past the decoder.
#pragma once

#include <random>
#include <string>
#include <string_view>

namespace op::fuzz {

/// What is no message is cut where it stops being one.
[[nodiscard]] std::string mutate_message(std::string_view message, std::minstd_rand& random);

}  // namespace op::fuzz
