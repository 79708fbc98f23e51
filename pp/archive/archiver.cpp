#include "pp/archive/archiver.h"

#include "libop/base/file_io.h"
#include "libop/base/progress.h"
#include "libop/base/real_path.h"
#include "libop/base/shell_word.h"
#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "libop/dwarf/dwarf_data.h"
#include "libop/elf/debug_file.h"
#include "libop/elf/debuginfod.h"
#include "libop/format/layout.h"
#include "libop/images/image_store.h"
#include "libop/reader/session_reader.h"
#include "libop/writer/draft_session.h"
#include "libop/writer/open_for_writing.h"
#include "pp/archive/archive_tree.h"
#include "pp/archive/row_chooser.h"
#include "pp/command/session_search.h"
#include "pp/output/output.h"
#include "pp/profile/family.h"
#include "pp/query/image_names.h"
#include "pp/select/host_selection.h"
#include "pp/select/time_selection.h"
#include "pp/source/open_as_user.h"
#include "pp/source/source_access.h"

#include <boost/filesystem/operations.hpp>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

namespace op {
namespace {

namespace fs = boost::filesystem;

std::string in_session_dir(std::string_view path) {
    return fmt::format("{}/{}", layout::system_session_dir, path);
}

std::string in_store(const std::string& name) {
    return in_session_dir(fmt::format("{}/{}", layout::images, name));
}

/// Every file that a listing of the sampled functions can show, as the compiler named it.
std::set<std::string> sources_of(ImageNames& names, const std::set<FileOffset>& sampled) {
    ImageSymbols* symbols = names.elf();
    std::set<std::string> files;
    if (symbols == nullptr || sampled.empty() || !symbols->has_line_data()) {
        return files;
    }
    const auto note = [&](const std::optional<SourceLine>& line) {
        if (line && line->line != 0) {
            files.insert(line->file);
        }
    };
    std::set<const Symbol*> listed;
    for (const FileOffset offset : sampled) {
        const std::optional<ElfAddress> address = names.address_of(offset);
        const Symbol* function = address ? symbols->function_at(*address) : nullptr;
        note(address ? symbols->line_at(*address) : std::nullopt);
        if (function == nullptr || !listed.insert(function).second) {
            continue;
        }
        note(symbols->entry_line(*function));
        for (std::uint64_t byte = 0; byte < function->size; ++byte) {
            note(symbols->line_at(function->start + byte));
            note(charged_line(*symbols, function->start + byte, true));
        }
    }
    return files;
}

void fetch_missing(const Image& image, const std::set<FileOffset>& sampled, bool with_sources) {
    if (has_debuginfod_servers()) {
        ImageNames(image).fetch_missing(std::vector(sampled.begin(), sampled.end()),
                                        with_sources ? DebugNeed::all : DebugNeed::known_inlines, notice);
    }
}

/// A file from debuginfod needs no access check: it is in our own cache, at a path the binary did not choose.
bool was_fetched(const ElfFile& file) {
    const std::unique_ptr<ElfFile> fetched = open_fetched_file(file.build_id());
    const std::optional<FileStamp> stamp = stamp_of(file.fd());
    return fetched && stamp && stamp == stamp_of(fetched->fd());
}

/// Returns false, with a warning, for a debug file that the binary's owner may not read.
bool may_copy(const ElfFile& file, const SourceAccess& access) {
    const std::string refusal = was_fetched(file) ? "" : access.refusal_of(file.fd());
    if (!refusal.empty()) {
        notice("warning: " + refusal);
    }
    return refusal.empty();
}

/// Copies files, or with --list-files only names them.
class Archiver {
public:
    explicit Archiver(const ArchiveOptions& options) : options_(&options) {
        if (!options.list_only) {
            top_ = open_for_writing(options.output);
        }
    }

    void add_session(SessionReader& reader, std::size_t index, const std::string& dir, RowChooser& chooser) {
        const fs::path source = real_path(dir);
        const std::string name = source.filename().string();
        std::optional<Directory> draft;
        if (top_) {
            const Directory sessions = make_directories(*top_, in_session_dir(layout::sessions));
            if (sessions.contains(name) || drafts_.contains(name)) {
                throw Error(fmt::format("{} would hold two sessions called {}", options_->output, name),
                            "Give --output-directory a new folder for each.");
            }
            draft = drafts_.try_emplace(name, sessions.duplicate()).first->second.folder();
        }
        reader.copy_directory(
            index, std::bind_front(&RowChooser::keeps, &chooser),
            [&](const std::string& file, std::string_view content) {
                if (!file.ends_with('/')) {
                    draft ? write_below(*draft, file, content) : list((source / file).string());
                } else if (draft) {
                    std::ignore = make_directories(*draft, file);
                }
            },
            options_->command_lines);
        const fs::path session_dir = source.parent_path().parent_path();
        for (const char* extra : layout::companion_files) {
            const fs::path path = session_dir / extra;
            const UniqueFd file = open_beneath(session_dir.string(), path_components(extra));
            if (file && !copy(file.get(), in_session_dir(extra))) {
                print_warning(path.string() + " is left out: the archive has another");
            }
        }
    }

    void add_image(const Image& image, const std::set<FileOffset>& sampled) {
        for (const std::string& hash : table_hashes(image.content.value_or(ImageContent{}))) {
            const std::string name = symbols_file_name(hash);
            const UniqueFd table = open_regular_file(kept_image_path(image.store_path, name));
            if (!table || hash_file(table.get()) != hash || !copy(table.get(), in_store(name))) {
                print_warning("the archive lacks the kept symbol table of " + image.path);
            }
        }
        if (image.kind == ImageKind::source && options_->sources) {
            add_sources(image, sampled);
        }
        if (!has_file(image)) {
            return;
        }
        FoundImage found = find_image(image);
        if (!found.damage.empty()) {
            print_warning(found.damage);
        }
        if (!found.file) {
            print_warning(fmt::format("the archive lacks {}: {}", image.path, found.problem));
            return;
        }
        // A forged session could name any file as an image, so copy only ELF files.
        if (recorded_path(image) != "/proc/kallsyms" && read_at(found.file.get(), 0, SELFMAG) != ELFMAG) {
            print_warning(fmt::format("the archive lacks {}: it is not an ELF file", image.path));
            return;
        }
        if (!found.problem.empty()) {
            print_warning(found.problem + "; reports of the archive will need --trust-binaries too");
        }
        const std::string path = add_binary(image, found.file.get());
        if (const std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(found.file)); elf && !path.empty()) {
            if (!options_->list_only) {
                fetch_missing(image, sampled, options_->sources);
            }
            add_debug_data(*elf, image, path, found.debug_search);
        }
        if (options_->sources) {
            add_sources(image, sampled);
        }
    }

    void finish() {
        for (const auto& [name, draft] : drafts_) {
            draft.publish(name);
        }
        std::ranges::for_each(debuginfod_problems(), print_warning);
        listing_.flush();
    }

private:
    void list(const std::string& path) {
        if (listed_.insert(path).second) {
            listing_.write_line(printable(path));
        }
    }

    [[nodiscard]] bool copy(int fd, const std::string& path) {
        if (!top_) {
            list(read_link(descriptor_path(fd)).value_or(path));
        }
        return !top_ || copy_below(*top_, path, fd);
    }

    /// Copies a file to a path that the session or debug data gave, and lets reports read it for `image`.
    /// Refuses a path inside the archive's session directory.
    [[nodiscard]] bool copy_to_own_path(int fd, const std::string& path, const Image& image) {
        if ((path_under("/", path) + "/").starts_with(in_session_dir(""))) {
            return false;
        }
        return top_ ? admit_file(*top_, path, image, [&] { return copy(fd, path); }) : copy(fd, path);
    }

    /// Returns its path in the archive, or "". If another binary already has its path, it is stored by hash.
    std::string add_binary(const Image& image, int fd) {
        std::string path = recorded_path(image);
        if (path.empty() && image.is_kernel_file) {
            path = fmt::format("/{}/{}.ko", layout::archived_modules, base_name(image.path));
        }
        if (!path.empty() && copy_to_own_path(fd, path, image)) {
            return path;
        }
        if (!image.hash().empty() && copy(fd, in_store(image.hash()))) {
            return in_store(image.hash());
        }
        print_warning(fmt::format("the archive lacks {}: another file is in its place", image.path));
        return {};
    }

    /// Returns its path in the archive, or "".
    std::string add_at_one_of(const ElfFile& file, const std::vector<std::string>& paths,
                              const Image& image) {
        for (const std::string& path : paths) {
            if (copy_to_own_path(file.fd(), path, image)) {
                return path;
            }
        }
        print_warning(
            fmt::format("the archive lacks debug data of {}: another file is in its place", image.path));
        return {};
    }

    void add_debug_data(const ElfFile& elf, const Image& image, std::string dwarf_path,
                        const DebugSearch& search) {
        const bool is_unstripped = elf.has_dwarf() && elf.find_section(".symtab") != nullptr;
        std::unique_ptr<ElfFile> debug_file = is_unstripped ? nullptr : find_debug_file(elf, search);
        const SourceAccess access(image, binary_origin(elf.fd()));
        if (debug_file && hash_file(debug_file->fd()) != hash_file(elf.fd())) {
            if (!may_copy(*debug_file, access)) {
                return;
            }
            const std::string path = add_at_one_of(*debug_file, debug_file_paths(elf, image.path), image);
            dwarf_path = elf.has_dwarf() ? dwarf_path : path;
        }
        const ElfFile& with_dwarf = debug_file && !elf.has_dwarf() ? *debug_file : elf;
        if (dwarf_path.empty() || !with_dwarf.has_dwarf()) {
            return;
        }
        if (const std::unique_ptr<ElfFile> shared = find_alternate_file(with_dwarf, search);
            shared && may_copy(*shared, access)) {
            add_at_one_of(*shared, build_id_paths(read_alternate_link(with_dwarf).id), image);
        }
        DwarfData dwarf(with_dwarf, search);
        for (const SplitFile& split : dwarf.split_files()) {
            const std::unique_ptr<ElfFile> file = ElfFile::open(split.path);
            const std::string archive_path =
                split.name.starts_with('/') ? split.name : directory_of(dwarf_path) + "/" + split.name;
            if (!file || !may_copy(*file, access) || !copy_to_own_path(file->fd(), archive_path, image)) {
                print_warning(fmt::format("the archive lacks {}, and so some inlined functions of {}",
                                          split.path, image.path));
            }
        }
        if (!dwarf.missing_files().empty()) {
            print_warning(fmt::format("the archive lacks some inlined functions of {}: {}", image.path,
                                      *dwarf.missing_files().begin()));
        }
    }

    void add_sources(const Image& image, const std::set<FileOffset>& sampled) {
        ImageNames names(image);
        const bool has_lines =
            image.kind == ImageKind::source && std::ranges::any_of(sampled, [&](FileOffset offset) {
                return !image.path.starts_with('<') && names.line_at(offset, false).has_value();
            });
        const std::set<std::string> sources = has_lines ? std::set{image.path} : sources_of(names, sampled);
        if (sources.empty()) {
            return;
        }
        const SourceAccess access(
            image, names.elf() != nullptr ? binary_origin(names.elf()->image().fd(), names.elf()->debug_fds())
                                          : BinaryOrigin{});
        std::vector<std::string> missing;
        bool warned_of_refusal = false;
        for (const std::string& recorded : sources) {
            const OpenedSource source =
                access.open(find_source(recorded, options_->source_search).with_links);
            if (!source.refusal.empty() && !std::exchange(warned_of_refusal, true)) {
                notice("warning: " + source.refusal);
            }
            if (!source.file || !copy_to_own_path(source.file.get(), recorded, image)) {
                missing.push_back(recorded);
            }
        }
        if (!missing.empty()) {
            print_warning(fmt::format(
                "the archive lacks the source file {}{} of {}", missing.front(),
                missing.size() > 1 ? fmt::format(" and {} more", missing.size() - 1) : "", image.path));
        }
    }

    const ArchiveOptions* options_;
    std::optional<Directory> top_;
    std::map<std::string, DraftSession> drafts_;
    Output listing_;
    std::set<std::string> listed_;
};

}  // namespace

void write_archive(const ArchiveOptions& options) {
    const QueryOptions& query = options.query;
    const auto [dirs, warnings, no_fleet] = find_sessions(query.session_dir, query.specification);
    for (const Warning& warning : warnings) {
        print_warning(warning.message);
    }
    const Progress archiving("archiving");
    const ReadOptions read_options{.image_search = image_search_of(query),
                                   .choose_spans = span_chooser_of(query.specification, wall_clock_now()),
                                   .keeps_recording = host_chooser_of(query.specification),
                                   .with_hidden_frames = true};
    SessionReader reader(open_snapshot(dirs), read_options);
    const Session& session = reader.session();
    RowChooser chooser(query, session);
    std::ranges::for_each(chooser.selection().notices(), notice);
    Archiver archiver(options);
    for (std::size_t i = 0; i < dirs.size(); ++i) {
        if (reader.has_part_in(i)) {
            archiver.add_session(reader, i, dirs[i], chooser);
        }
    }
    reader.check_span_is_used();
    announce_span(session);
    for (const Warning& warning : session.warnings) {
        print_warning(warning.message);
    }
    if (chooser.kept() == 0 && chooser.left_out() != 0) {
        throw Error(fmt::format("none of the session's {} samples was chosen", chooser.left_out()),
                    "'opreport -f' lists the images that were sampled.");
    }
    for (const std::string& name : chooser.selection().unmatched_names()) {
        print_warning(fmt::format("no image in the session matches '{}'", name));
    }
    for (const std::string& item : chooser.selection().unmatched_items()) {
        print_warning(fmt::format("nothing in the session matches '{}'", item));
    }
    if (chooser.lacks_callers()) {
        print_warning(
            "with --exclude-dependent, the archive has no names for callers in libraries or the kernel");
    }
    Progress progress("copying images", chooser.images().size());
    for (const auto& [id, sampled] : chooser.images()) {
        archiver.add_image(session.images[id], sampled);
        progress.advance();
    }
    archiver.finish();
    if (!options.list_only) {
        if (!options.command_lines && has_command_lines(session)) {
            notice("command lines can hold secrets, and were left out; --cmdline keeps them");
        }
        notice(fmt::format("wrote {} samples; read them with: opreport archive:{}", chooser.kept(),
                           shell_word(options.output)));
    }
}

}  // namespace op
