#include "pp/archive/archive_command.h"

#include "libop/base/file_io.h"
#include "libop/base/open_for_writing.h"
#include "libop/base/progress.h"
#include "libop/base/shell_word.h"
#include "libop/base/text.h"
#include "libop/store/image_store.h"
#include "libop/store/layout.h"
#include "libop/store/oprofile_session.h"
#include "libop/store/session_reader.h"
#include "libop/symbols/dwarf_data.h"
#include "pp/archive/archive_tree.h"
#include "pp/archive/draft_session.h"
#include "pp/query/image_names.h"
#include "pp/query/query_options.h"
#include "pp/query/selection.h"
#include "pp/query/session_search.h"
#include "pp/query/time_selection.h"
#include "pp/report/output.h"
#include "pp/source/source_search.h"

#include <boost/filesystem/operations.hpp>
#include <fmt/core.h>

#include <set>

namespace op {
namespace {

namespace fs = boost::filesystem;

struct ArchiveOptions {
    Query query;
    std::string output;
    bool list_only = false;
    bool sources = false;
    SourceSearch source_search;
};

Command describe(ArchiveOptions& options) {
    Command command{.synopsis = "--output-directory=DIR [OPTIONS] [PROFILE SPECIFICATION]",
                    .summary =
                        "Copies a session with its binaries and debug data, to be read on another machine.\n"
                        "The specification is opreport's. Reports read the copy with archive:DIR.",
                    .examples = {"oparchive -o monday", "oparchive --sources -o for-support ./server",
                                 "oparchive --list-files session:previous", "opreport -l archive:monday"}};
    command.options = {
        {"output-directory", 'o', "DIR", "write the archive there", set_text(options.output)},
        {"list-files", 'l', "", "only list the files that would be copied", set_flag(options.list_only)},
        {"sources", 's', "", "also the source files of the sampled functions", set_flag(options.sources)},
        {"search-dirs", 'd', "LIST", "where else to look for source files",
         add_items(options.source_search.folders)},
        {"base-dirs", 'b', "LIST", "prefixes to strip from recorded paths first",
         add_items(options.source_search.bases)},
    };
    add_query_options(command.options, options.query);
    const std::set<std::string> for_reports{"include-symbols", "exclude-symbols", "separate", "merge",
                                            "demangle"};
    std::erase_if(command.options, [&](const Option& option) { return for_reports.contains(option.name); });
    return command;
}

void check(const ArchiveOptions& options) {
    if (options.output.empty() && !options.list_only) {
        throw Error("there is nowhere to write the archive", "Give --output-directory=DIR, or --list-files.");
    }
    if (!options.output.empty() && options.list_only) {
        notice("--list-files writes nothing to " + options.output);
    }
    const SourceSearch& search = options.source_search;
    if ((!search.folders.empty() && !options.sources) || (!search.bases.empty() && search.folders.empty())) {
        throw Error("--base-dirs needs --search-dirs, and that needs --sources",
                    "Add the one that is missing.");
    }
}

void warn(const std::string& message) {
    notice("warning: " + printable(message));
}

std::string in_session_dir(std::string_view path) {
    return fmt::format("{}/{}", layout::system_session_dir, path);
}

/// Chooses rows as a report would, and notes the code that they refer to.
class RowChooser {
public:
    RowChooser(const Query& query, const Session& session)
        : query_(&query), session_(&session), selection_(query, separation_of(session), session, texts_) {}

    bool keeps(const SampleBlock& block, const SampleRow& row, std::uint32_t recording) {
        // What is filed elsewhere is kept, as a report of call stacks takes it in.
        if (!selection_.keeps_event(recording, block.event) || !selection_.keeps_cpu(row.cpu) ||
            selection_.file(row.context, block.image).verdict == Selection::Verdict::dropped) {
            left_out_ += block.arcs ? 0 : row.samples;
            return false;
        }
        kept_ += block.arcs ? 0 : row.samples;
        std::set<FileOffset>& sampled = images_[block.image];
        if (!block.arcs) {
            sampled.insert(row.offset);
        }
        lacks_callers_ |= query_->exclude_dependent && row.stack != StackId::none;
        for (StackId id = row.stack;
             !query_->exclude_dependent && id != StackId::none && frames_.insert(id).second;
             id = session_->stacks[id].caller) {
            images_.try_emplace(session_->stacks[id].image);
        }
        return true;
    }

    [[nodiscard]] std::uint64_t kept() const { return kept_; }
    [[nodiscard]] std::uint64_t left_out() const { return left_out_; }
    [[nodiscard]] bool lacks_callers() const { return lacks_callers_; }
    /// With the offsets that were sampled.
    [[nodiscard]] const std::map<ImageId, std::set<FileOffset>>& images() const { return images_; }
    [[nodiscard]] const Selection& selection() const { return selection_; }

private:
    static Separation separation_of(const Session& session) {
        Separation separation;
        for (const Recording& recording : session.recordings) {
            separation.library |= recording.separation.library;
            separation.kernel |= recording.separation.kernel;
        }
        return separation;
    }

    const Query* query_;
    const Session* session_;
    TextTable texts_;
    Selection selection_;
    std::map<ImageId, std::set<FileOffset>> images_;
    std::set<StackId> frames_;
    std::uint64_t kept_ = 0;
    std::uint64_t left_out_ = 0;
    bool lacks_callers_ = false;
};

/// Every file that a listing of the sampled functions can show, as the compiler named it.
std::set<std::string> sources_of(const Image& image, const std::set<FileOffset>& sampled) {
    ImageNames names(image);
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

/// Copies files, or with --list-files only names them.
class Archiver {
public:
    explicit Archiver(const ArchiveOptions& options) : options_(&options) {
        if (!options.list_only) {
            top_ = open_for_writing(options.output);
        }
    }

    void add_session(SessionReader& reader, std::size_t index, const std::string& folder,
                     RowChooser& chooser) {
        const fs::path source = fs::canonical(folder);
        const std::string name = source.filename().string();
        std::optional<Directory> draft;
        if (top_) {
            const Directory sessions = make_folders(*top_, in_session_dir(layout::sessions));
            if (sessions.contains(name) || drafts_.contains(name)) {
                throw Error(fmt::format("{} would hold two sessions called {}", options_->output, name),
                            "Give --output-directory a new folder for each.");
            }
            draft = drafts_.try_emplace(name, sessions.duplicate()).first->second.folder();
        }
        reader.copy_folder(index, std::bind_front(&RowChooser::keeps, &chooser),
                           [&](const std::string& file, std::string_view content) {
                               draft ? write_below(*draft, file, content) : list((source / file).string());
                           });
        if (draft && is_oprofile_session(folder)) {
            std::ignore = draft->make_folder("stats");  // By which one without samples is known.
        }
        const fs::path session_dir = source.parent_path().parent_path();
        for (const char* extra : {layout::oprofile_abi, "samples/operf.log", "samples/oprofiled.log"}) {
            const fs::path path = session_dir / extra;
            const UniqueFd file = fs::is_symlink(path) ? UniqueFd{} : open_regular_file(path.string());
            if (file && !copy(file.get(), in_session_dir(extra))) {
                warn(path.string() + " is left out: the archive has another");
            }
        }
    }

    void add_image(const Image& image, const std::set<FileOffset>& sampled) {
        if (image.content && !image.content->symbols_hash.empty()) {
            const std::string name = image.content->symbols_hash + ".symbols";
            const UniqueFd table = open_regular_file(kept_image_path(image.store_path, name));
            if (!table || hash_file(table.get()) != image.content->symbols_hash ||
                !copy(table.get(), in_store(name))) {
                warn("the archive lacks the kept symbol table of " + image.path);
            }
        }
        if (!has_file(image)) {
            return;
        }
        FoundImage found = find_image(image);
        if (!found.damage.empty()) {
            warn(found.damage);
        }
        if (!found.file) {
            warn(fmt::format("the archive lacks {}: {}", image.path, found.problem));
            return;
        }
        if (!found.problem.empty()) {
            warn(found.problem + "; reports of the archive will need --trust-binaries too");
        }
        const std::string path = add_binary(image, found.file.get());
        if (const std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(found.file)); elf && !path.empty()) {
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
        listing_.flush();
    }

private:
    static std::string in_store(const std::string& name) {
        return in_session_dir(fmt::format("{}/{}", layout::images, name));
    }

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

    /// For a path that a session or debug data gave, which must not pass for a part of the session.
    [[nodiscard]] bool copy_to_own_path(int fd, const std::string& path) {
        return !(path_under("/", path) + "/").starts_with(in_session_dir("")) && copy(fd, path);
    }

    /// Returns where it went, or nothing. Two files can have run from one path: the second goes by its hash.
    std::string add_binary(const Image& image, int fd) {
        std::string path = recorded_path(image);
        if (path.empty() && image.known_by_time) {
            path = fmt::format("/{}/{}.ko", layout::archived_modules, base_name(image.path));
        }
        if (!path.empty() && copy_to_own_path(fd, path)) {
            return path;
        }
        if (image.content && !image.content->hash.empty() && copy(fd, in_store(image.content->hash))) {
            return in_store(image.content->hash);
        }
        warn(fmt::format("the archive lacks {}: another file is in its place", image.path));
        return {};
    }

    /// Returns where it went, or nothing.
    std::string add_at_one_of(const ElfFile& file, const std::vector<std::string>& paths,
                              const Image& image) {
        for (const std::string& path : paths) {
            if (copy_to_own_path(file.fd(), path)) {
                return path;
            }
        }
        warn(fmt::format("the archive lacks debug data of {}: another file is in its place", image.path));
        return {};
    }

    void add_debug_data(const ElfFile& elf, const Image& image, std::string holder,
                        const DebugSearch& search) {
        const bool is_whole = elf.has_dwarf() && elf.find_section(".symtab") != nullptr;
        std::unique_ptr<ElfFile> debug_file = is_whole ? nullptr : find_debug_file(elf, search);
        if (debug_file && hash_file(debug_file->fd()) != hash_file(elf.fd())) {
            const std::string path = add_at_one_of(*debug_file, debug_file_homes(elf, image.path), image);
            holder = elf.has_dwarf() ? holder : path;
        }
        const ElfFile& with_dwarf = debug_file && !elf.has_dwarf() ? *debug_file : elf;
        if (holder.empty() || !with_dwarf.has_dwarf()) {
            return;
        }
        if (const std::unique_ptr<ElfFile> shared = find_alternate_file(with_dwarf, search)) {
            add_at_one_of(*shared, debug_file_homes(*shared, ""), image);
        }
        for (const DwarfData::SplitFile& split : DwarfData(with_dwarf, search).split_files()) {
            // libdw opens these itself: at their names, or beside the file that holds the debug data.
            const UniqueFd file = open_regular_file(split.path);
            if (!file || split.name.starts_with('/') ||
                !copy_to_own_path(file.get(), (fs::path(holder).parent_path() / split.name).string())) {
                warn(fmt::format("the archive lacks {}, and so some inlined functions of {}", split.path,
                                 image.path));
            }
        }
    }

    void add_sources(const Image& image, const std::set<FileOffset>& sampled) {
        std::vector<std::string> missing;
        for (const std::string& recorded : sources_of(image, sampled)) {
            const std::string path = find_source(recorded, options_->source_search).value_or(recorded);
            const UniqueFd file = open_regular_file(rooted_source(image, path));
            if (!file || !copy_to_own_path(file.get(), recorded)) {
                missing.push_back(recorded);
            }
        }
        if (!missing.empty()) {
            warn(fmt::format("the archive lacks the source file {}{} of {}", missing.front(),
                             missing.size() > 1 ? fmt::format(" and {} more", missing.size() - 1) : "",
                             image.path));
        }
    }

    const ArchiveOptions* options_;
    std::optional<Directory> top_;
    std::map<std::string, DraftSession> drafts_;
    Output listing_;
    std::set<std::string> listed_;
};

}  // namespace

int run_oparchive(const Arguments& arguments) {
    ArchiveOptions options;
    const std::optional<Arguments> words = parse_command_line(describe(options), arguments);
    if (!words) {
        return 0;
    }
    check(options);
    Query& query = options.query;
    query.specification = parse_specification(*words);
    const auto [folders, warnings] = find_sessions(query.session_dir, query.specification);
    for (const Warning& warning : warnings) {
        warn(warning.message);
    }
    SessionReader reader(folders, image_search_of(query), SessionReader::Copies::apart,
                         span_chooser_of(query.specification));
    const Session& session = reader.session();
    RowChooser chooser(query, session);
    Archiver archiver(options);
    for (std::size_t i = 0; i < folders.size(); ++i) {
        if (reader.has_part_in(i)) {
            archiver.add_session(reader, i, folders[i], chooser);
        }
    }
    reader.check_span_is_used();
    announce_span(session);
    for (const Warning& warning : session.warnings) {
        warn(warning.message);
    }
    if (chooser.kept() == 0 && chooser.left_out() != 0) {
        throw Error(fmt::format("none of the session's {} samples was chosen", chooser.left_out()),
                    "'opreport -f' lists the images that were sampled.");
    }
    for (const std::string& name : chooser.selection().unmatched_names()) {
        warn(fmt::format("no image in the session matches '{}'", name));
    }
    for (const std::string& item : chooser.selection().unmatched_items()) {
        warn(fmt::format("nothing in the session matches '{}'", item));
    }
    if (chooser.lacks_callers()) {
        warn("with --exclude-dependent, the archive has no names for callers in libraries or the kernel");
    }
    Progress progress("copying images", chooser.images().size());
    for (const auto& [id, sampled] : chooser.images()) {
        archiver.add_image(session.images[id], sampled);
        progress.advance();
    }
    archiver.finish();
    if (!options.list_only) {
        notice(fmt::format("wrote {} samples; read them with: opreport archive:{}", chooser.kept(),
                           shell_word(options.output)));
    }
    return 0;
}

}  // namespace op
