// Fetches debug files from the servers in DEBUGINFOD_URLS.
//
// A request can be slow, and tells the server which binary is being profiled. So nothing is fetched
// implicitly: a report fetches what it needs, and later searches in the same process find those files.
#pragma once

#include "libop/elf/elf_file.h"

#include <functional>

namespace op {

/// Gets a message for the user, on any thread. It may be empty.
using Announce = std::function<void(std::string_view)>;

[[nodiscard]] bool has_debuginfod_servers();

/// Waits on the network, once for each raw build ID. It first tells `announce` that it asks for `purpose`,
/// such as "the function names of /bin/ls". Returns whether open_fetched_file() now has the file.
bool fetch_debug_file(std::string_view build_id, std::string_view purpose, const Announce& announce);

/// Null unless this process has fetched a file with that build ID.
[[nodiscard]] std::unique_ptr<ElfFile> open_fetched_file(std::string_view build_id);

/// A warning for each server that failed and is no longer asked.
[[nodiscard]] std::vector<std::string> debuginfod_problems();

}  // namespace op
