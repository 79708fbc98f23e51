// Debug files from the servers in DEBUGINFOD_URLS.
//
// libdebuginfod brings in curl and TLS, which would slow the start of every command. So it is loaded when
// it is first needed, and opkin runs without it.
#pragma once

#include "libop/elf/elf_file.h"

namespace op {

/// May wait on the network. Null unless servers are set and one gives a file with that raw build ID.
[[nodiscard]] std::unique_ptr<ElfFile> fetch_debug_file(std::string_view build_id);

}  // namespace op
