// Gathers sessions, binaries, debug data and sources in an archive.
#pragma once

#include "libop/elf/debug_file.h"
#include "libop/reader/session_reader.h"
#include "pp/archive/draft_session.h"
#include "pp/archive/row_chooser.h"
#include "pp/command/query_options.h"
#include "pp/output/output.h"
#include "pp/source/source_access.h"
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

/// Prints a warning. The archive is still written.
void print_archive_warning(const std::string& message);

/// Copies files, or with --list-files only names them.
class Archiver {
public:
    explicit Archiver(const ArchiveOptions& options);

    void add_session(SessionReader& reader, std::size_t index, const std::string& dir, RowChooser& chooser);
    void add_image(const Image& image, const std::set<FileOffset>& sampled);
    void finish();

private:
    static std::string in_store(const std::string& name);
    void list(const std::string& path);
    [[nodiscard]] bool copy(int fd, const std::string& path);

    /// Copies a file to a path that the session or debug data gave, and lets reports read it for `image`.
    /// Refuses a path inside the archive's session directory.
    [[nodiscard]] bool copy_to_own_path(int fd, const std::string& path, const Image& image);

    /// Returns its path in the archive, or "". If another binary already has its path, it is stored by hash.
    std::string add_binary(const Image& image, int fd);

    /// Returns false, with a warning, for a debug file that the binary's owner may not read.
    static bool may_copy(const ElfFile& file, const SourceAccess& access);

    /// Returns its path in the archive, or "".
    std::string add_at_one_of(const ElfFile& file, const std::vector<std::string>& paths, const Image& image);
    void add_debug_data(const ElfFile& elf, const Image& image, std::string dwarf_path,
                        const DebugSearch& search);
    void add_sources(const Image& image, const std::set<FileOffset>& sampled);

    const ArchiveOptions* options_;
    std::optional<Directory> top_;
    std::map<std::string, DraftSession> drafts_;
    Output listing_;
    std::set<std::string> listed_;
};

}  // namespace op
