// Payloads of the manifest, the journal, the tables and the windows.
#pragma once

#include "libop/store/journal.h"
#include "libop/store/recording.h"
#include "libop/store/tables.h"
#include "libop/store/window.h"

#include <optional>
#include <string>
#include <string_view>

namespace op {

/// For Recording, Warning, RecordingEnd, JournalPage, TablesPage and Window.
template <class Entry>
[[nodiscard]] std::string encode_entry(const Entry& entry);

/// Empty if the payload is malformed.
template <class Entry>
[[nodiscard]] std::optional<Entry> decode_entry(std::string_view payload);

}  // namespace op
