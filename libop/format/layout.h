// The names of things in a session directory.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace op::layout {

inline constexpr const char* system_session_dir = "/var/lib/oprofile";
inline constexpr const char* local_session_dir = "oprofile_data";

inline constexpr const char* sessions = "samples";
inline constexpr const char* images = "images";
inline constexpr const char* current_session = "current";
inline constexpr const char* previous_session = "previous";

inline constexpr const char* oprofile_abi = "abi";
/// The other files of a session directory that an archive takes along.
inline constexpr std::array companion_files{oprofile_abi, "samples/operf.log", "samples/oprofiled.log"};
/// Below an archive's top.
inline constexpr const char* archived_modules = "lib/modules";

inline constexpr const char* manifest = "manifest";
inline constexpr std::string_view journal_prefix = "journal";
inline constexpr std::string_view tables_prefix = "tables";
inline constexpr std::string_view windows_prefix = "windows";
inline constexpr std::string_view samples_suffix = ".samples";
inline constexpr const char* timeline_file = "timeline.samples";  ///< Spans, and the tasks' times.

/// What a file in a session's directory holds, going by its name.
enum class FileKind : std::uint8_t { other, recordings, journal, tables, windows, samples };

constexpr FileKind kind_of_file(std::string_view name) {
    // Samples first: an image may be called "tables".
    if (name.ends_with(samples_suffix)) {
        return name.starts_with('.') ? FileKind::other : FileKind::samples;
    }
    if (name.starts_with(journal_prefix)) {
        return FileKind::journal;
    }
    if (name.starts_with(tables_prefix)) {
        return FileKind::tables;
    }
    if (name.starts_with(windows_prefix)) {
        return FileKind::windows;
    }
    return name == manifest ? FileKind::recordings : FileKind::other;
}

/// These files are small and have space reserved, so that they can record what else could not be written.
constexpr bool holds_accounts(std::string_view name) {
    return kind_of_file(name) == FileKind::recordings || kind_of_file(name) == FileKind::windows;
}

constexpr bool is_session_file(std::string_view name) {
    return kind_of_file(name) != FileKind::other;
}

}  // namespace op::layout
