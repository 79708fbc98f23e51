// The names of things in a session directory.
#pragma once

#include <string_view>

namespace op::layout {

inline constexpr const char* system_session_dir = "/var/lib/oprofile";
inline constexpr const char* local_session_dir = "oprofile_data";

inline constexpr const char* sessions = "samples";
inline constexpr const char* images = "images";
inline constexpr const char* current_session = "current";
inline constexpr const char* previous_session = "previous";

inline constexpr const char* oprofile_abi = "abi";
/// Below an archive's top.
inline constexpr const char* archived_modules = "lib/modules";

inline constexpr const char* manifest = "manifest";
inline constexpr std::string_view journal_prefix = "journal";
inline constexpr std::string_view tables_prefix = "tables";
inline constexpr std::string_view windows_prefix = "windows";
inline constexpr std::string_view samples_suffix = ".samples";

}  // namespace op::layout
