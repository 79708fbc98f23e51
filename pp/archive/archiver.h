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

/// On standard error. The archive is written all the same.
void warn_of_archive(const std::string& message);

/// Copies files, or with --list-files only names them.
class Archiver {
public:
    explicit Archiver(const ArchiveOptions& options);

    void add_session(SessionReader& reader, std::size_t index, const std::string& folder,
                     RowChooser& chooser);
    void add_image(const Image& image, const std::set<FileOffset>& sampled);
    void finish();

private:
    static std::string in_store(const std::string& name);
    void list(const std::string& path);
    [[nodiscard]] bool copy(int fd, const std::string& path);

    /// For a path that a session or debug data gave, which must not pass for a part of the session.
    /// Reports may then read the copy for `image`.
    [[nodiscard]] bool copy_to_own_path(int fd, const std::string& path, const Image& image);

    /// Returns where it went, or nothing. Two files can have run from one path: the second goes by its hash.
    std::string add_binary(const Image& image, int fd);

    /// False, with a warning, for a debug file that the binary's owner could not read.
    static bool may_copy(const ElfFile& file, const SourceAccess& access);

    /// Returns where it went, or nothing.
    std::string add_at_one_of(const ElfFile& file, const std::vector<std::string>& paths, const Image& image);
    void add_debug_data(const ElfFile& elf, const Image& image, std::string holder,
                        const DebugSearch& search);
    void add_sources(const Image& image, const std::set<FileOffset>& sampled);

    const ArchiveOptions* options_;
    std::optional<Directory> top_;
    std::map<std::string, DraftSession> drafts_;
    Output listing_;
    std::set<std::string> listed_;
};

}  // namespace op
