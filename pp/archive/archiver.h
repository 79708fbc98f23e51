// Gathers sessions, binaries, debug data and sources in an archive.
#pragma once

#include "pp/command/query_options.h"
#include "pp/source/source_search.h"

namespace op {

struct ArchiveOptions {
    QueryOptions query;
    std::string output;
    bool list_only = false;
    bool sources = false;
    bool command_lines = false;
    SourceSearch source_search;
};

/// Prints warnings as it goes. With `list_only`, it lists the files and writes nothing.
void write_archive(const ArchiveOptions& options);

}  // namespace op
