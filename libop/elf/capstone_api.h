// Includes Capstone's header, whose path relative to pkg-config's include directory changed in version 6.
#pragma once

#if __has_include(<capstone.h>)
#include <capstone.h>
#else
#include <capstone/capstone.h>
#endif

namespace op {

/// Its name changed too.
#if CS_API_MAJOR >= 6
inline constexpr cs_arch capstone_arm64 = CS_ARCH_AARCH64;
#else
inline constexpr cs_arch capstone_arm64 = CS_ARCH_ARM64;
#endif

}  // namespace op
