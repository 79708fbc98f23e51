// Payloads of the manifest, the journal, the tables and the windows.
#pragma once

#include "libop/format/journal.h"
#include "libop/format/recording.h"
#include "libop/format/tables.h"
#include "libop/format/window.h"

#include <optional>
#include <string>
#include <string_view>

namespace op {

/// Far more than can be sampled at once, as one of OProfile's sessions can hold many runs.
inline constexpr std::size_t max_recorded_events = 256;

/// For Recording, Warning, RecordingEnd, JournalPage, TablesPage and Window.
template <class Entry>
[[nodiscard]] std::string encode_entry(const Entry& entry);

/// Empty if the payload is malformed.
template <class Entry>
[[nodiscard]] std::optional<Entry> decode_entry(std::string_view payload);

/// Like decode_entry(), but skips the stack frames, which are most of a session that has them.
[[nodiscard]] std::optional<TablesPage> decode_tables_without_frames(std::string_view payload);

}  // namespace op
