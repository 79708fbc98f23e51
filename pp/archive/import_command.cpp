#include "pp/archive/import_command.h"

#include "libop/base/file_io.h"
#include "libop/base/progress.h"
#include "libop/base/real_path.h"
#include "libop/base/shell_word.h"
#include "libop/base/text.h"
#include "libop/format/layout.h"
#include "libop/images/image_store.h"
#include "libop/oprofile/oprofile_file.h"
#include "libop/oprofile/oprofile_session.h"
#include "libop/stream/stream_import.h"
#include "libop/symbols/elf_symbols.h"
#include "libop/writer/draft_session.h"
#include "libop/writer/import_lock.h"
#include "libop/writer/open_for_writing.h"
#include "libop/writer/session_writer.h"
#include "pp/archive/perf_command.h"
#include "pp/archive/stream_command.h"
#include "pp/archive/unknown_file.h"
#include "pp/command/session_search.h"
#include "pp/output/output.h"
#include "pp/query/image_names.h"

#include <boost/filesystem/operations.hpp>
#include <fcntl.h>
#include <fmt/format.h>

#include <functional>
#include <numeric>

namespace op {
namespace {

namespace fs = boost::filesystem;

struct ImportOptions {
    QueryOptions query;
    std::string output;
    std::string name;
    std::string abi_file;
    bool force = false;
    bool verbose = false;
    bool by_cpu = false;

    [[nodiscard]] bool has_search_options() const {
        const ImageSearch& search = query.image_search;
        return search.trust_binaries || !search.roots.empty() || !search.folders.empty();
    }
    /// Whether any was given that is for a whole session of OProfile's.
    [[nodiscard]] bool has_session_options() const {
        return has_search_options() || !query.specification.sessions.empty();
    }
};

Command describe(ImportOptions& options) {
    Command command{
        .synopsis =
            "[OPTION...] STREAM\n       opimport [OPTION...] PERF-DATA\n       opimport [OPTION...] [FOLDER] "
            "[session:NAME] [archive:DIR]\n       "
            "opimport [--abi=FILE] --output=FILE SAMPLE-FILE",
        .summary =
            "Makes a session of a stream, a recording of perf's, or a session of OProfile's. STREAM is\n"
            "what operf --stream wrote, and PERF-DATA what perf record did: a file, a pipe, or - for\n"
            "standard input. OProfile's session is read from FOLDER, and written with copies of its\n"
            "binaries to --output; each of those defaults to --session-dir.\n"
            "One SAMPLE-FILE of OProfile's is only converted to the layout of x86-64.",
        .examples = {"opimport perf.data", "opimport --session-dir=new old/oprofile_data",
                     "operf --stream=- ./program | opimport --session-dir=DIR -",
                     "opimport --root=sysroot session:previous",
                     "opimport -a board/abi -o converted SAMPLE-FILE"}};
    command.options = {
        {"session-dir", 0, "DIR", "default: ./oprofile_data", set_text(options.query.session_dir)},
        {"output", 'o', "PATH", "the session directory, or the sample file, to write",
         set_text(options.output)},
        {"name", 0, "NAME", "of the new session; default: the old one's, or current", set_text(options.name)},
        {"separate-cpu", 0, "", "keep the CPU of each of perf's samples", set_flag(options.by_cpu)},
        {"abi", 'a', "FILE", "the recording machine's abi file, if it is not with the session",
         set_text(options.abi_file)},
        {"force", 'f', "", "not needed: files are converted even if their layout is this machine's",
         set_flag(options.force)},
        {"verbose", 'V', "", "say what each file holds", set_flag(options.verbose)},
    };
    add_image_search_options(command.options, options.query.image_search);
    std::ranges::find(command.options, "trust-binaries", &Option::name)->help =
        "use a binary that is not shown to be the one that ran";
    return command;
}

std::optional<OProfileAbi> given_abi(const ImportOptions& options) {
    if (options.abi_file.empty()) {
        return std::nullopt;
    }
    const std::string cure = "Give --abi the file 'abi' from the recording machine's session directory.";
    const std::optional<std::string> text = read_file(options.abi_file, std::size_t{1} << 16U);
    if (!text) {
        const int reason = errno;
        throw os_error("cannot read " + options.abi_file, reason, cure);
    }
    const std::optional<OProfileAbi> abi = parse_oprofile_abi(*text);
    if (!abi) {
        throw Error(options.abi_file + " does not describe a layout of sample files", cure);
    }
    return abi;
}

/// Converts one sample file, as OProfile's opimport does.
void convert_file(const std::string& source, const ImportOptions& options) {
    const QueryOptions& query = options.query;
    if (const std::optional<Error> error = explain_unknown_file(source)) {
        throw Error(*error);
    }
    if (options.output.empty()) {
        throw Error(source + " is not a stream or a recording of perf's",
                    "If operf --stream or perf record wrote it, it is cut or damaged at its start.\n"
                    "For a session of OProfile's give its folder, and for one of its sample files add "
                    "--output=FILE.");
    }
    if (!query.session_dir.empty() || !options.name.empty() || options.has_session_options()) {
        throw Error(
            source + " is one file, which takes --output, and besides only --abi, --force and --verbose",
            "To convert a whole session, give its folder instead.");
    }
    const std::optional<std::string> bytes = read_file(source, max_oprofile_file_size);
    if (!bytes) {
        const int reason = errno;
        throw os_error("cannot read " + source, reason);
    }
    const OProfileFile file = parse_oprofile_file(*bytes, given_abi(options));
    if (!file.problem.empty()) {
        throw Error(fmt::format("{} {}", source, file.problem),
                    "Nothing was written. If it comes from another kind of machine, give --abi=FILE.");
    }
    Output output = Output::open(options.output);
    output.write(encode_oprofile_file(file));
    output.flush();
    if (options.verbose) {
        notice(fmt::format("{}: format {:#x}, {} entries", source, file.version, file.counts.size()));
    }
}

void keep_file(const Image& image, const ElfFile& elf, const ImageStore& store, ImageContent& content) {
    content.hash = hash_file(elf.fd());
    content.kept = store.store_file(elf.fd(), content.hash);
    if (!content.kept) {
        throw Error(image.path + " changed while it was being copied", "Run opimport again.");
    }
    if (elf.find_section(".symtab") != nullptr) {
        return;
    }
    if (const auto debug_file = find_debug_file(elf, find_image(image).debug_search)) {
        content.symbols_hash = store.store_symbols(encode_symbols(read_function_symbols(*debug_file)));
    }
}

/// Copies an image into the store. A missing one keeps its recorded time, so that a report can still find it.
void keep_image(ImageInfo& info, const std::shared_ptr<const ImageSearch>& search, const ImageStore& store,
                OProfileSession& session) {
    Image image{info};
    image.search = search;
    describe_oprofile_image(image);
    ImageNames names(image);
    const std::optional<Warning> warning = names.warning();
    ImageContent content{.image = info.id};
    if (names.elf() != nullptr) {
        keep_file(image, names.elf()->image(), store, content);
        const BinaryOrigin origin = binary_origin(names.elf()->image().fd());
        info.stamp.size = origin.stamp.size;
        info.owner = search->archive.empty() ? std::optional(origin.owner) : std::nullopt;
    } else if (!names.table().symbols().empty()) {
        content.symbols_hash = store.store_symbols(encode_symbols(names.table().symbols()));
        info.load_address = {names.base()};
    } else {
        if (warning) {
            print_warning(warning->message);
        }
        return;
    }
    if (warning) {
        session.warnings.push_back(*warning);
    }
    session.tables.contents.push_back(content);
}

/// Returns the number of samples.
std::uint64_t write_session(const OProfileSession& session, Directory dir, bool verbose) {
    SessionWriter writer(std::move(dir), session.recording);
    for (const Warning& warning : session.warnings) {
        print_warning(warning.message);
        writer.write(warning);
    }
    writer.write(session.journal);
    writer.write(session.tables);
    writer.write(session.window);
    std::uint64_t samples = 0;
    Progress progress("writing samples", session.files.size());
    for (const auto& [name, block] : session.files) {
        progress.advance();
        if (block.rows.empty()) {
            continue;
        }
        writer.write_samples(sample_file_name(session.tables.images[number_of(block.image) - 1]),
                             {&block, 1});
        samples += block.samples();
        if (verbose) {
            const std::uint64_t count =
                std::transform_reduce(block.rows.begin(), block.rows.end(), std::uint64_t{0}, std::plus(),
                                      std::mem_fn(&SampleRow::samples));
            notice(
                fmt::format("{}: {} {}", printable(name), count, block.has_samples() ? "samples" : "arcs"));
        }
    }
    writer.finish(0);
    return samples;
}

std::string checked_name(const std::string& name) {
    if (name != base_name(name) || name.starts_with('.')) {
        throw Error(fmt::format("'{}' cannot be a session's name", name),
                    "Give --name one without a slash or a leading dot.");
    }
    return name;
}

void convert_streamed(const std::string& source, const ImportOptions& options) {
    const QueryOptions& query = options.query;
    const std::string& given = options.output.empty() ? query.session_dir : options.output;
    const std::string destination = given.empty() ? layout::local_session_dir : given;
    const std::string name = options.name.empty() ? layout::current_session : checked_name(options.name);
    StreamInput input = open_stream(source);
    const bool has_oprofile_options = !options.abi_file.empty() || !query.specification.sessions.empty() ||
                                      !query.specification.archive.empty();
    if ((has_oprofile_options || options.has_search_options() || options.by_cpu) && !is_from_perf(input)) {
        throw Error("a stream has its images with it, and is one session",
                    "Give only --session-dir and --name.");
    }
    if (has_oprofile_options) {
        throw Error("a recording of perf's is one session", "Leave out --abi, session: and archive:.");
    }
    // A pipe's first bytes may be long in coming, so what can be refused without them is.
    const Directory dir = open_for_writing(destination);
    const UniqueFd lock = lock_for_import(dir);
    check_session_is_new(dir, name);
    if (is_from_perf(input)) {
        exec_perf_importer(input, {destination, name, *image_search_of(query), options.by_cpu});
    }
    convert_stream(input, dir, name);
}

void convert_session(const std::string& source, const std::string& destination_path,
                     const ImportOptions& options) {
    if (!is_oprofile_session(source)) {
        throw Error(source + " is already in opkin's format", "To copy it, use oparchive.");
    }
    const std::string name =
        checked_name(options.name.empty() ? fs::path(real_path(source)).filename().string() : options.name);
    const std::shared_ptr<const ImageSearch> search = image_search_of(options.query);
    const Progress reading("reading samples");
    OProfileSession session = read_oprofile_session(source, given_abi(options));

    const Directory destination = open_for_writing(destination_path);
    const UniqueFd lock = lock_for_import(destination);
    const Directory sessions = destination.make_directory(layout::sessions);
    boost::system::error_code ignored;
    const bool in_place = fs::equivalent(source, sessions.path_of(name), ignored);
    const std::string needed = in_place ? name + ".oprofile" : name;
    if (sessions.contains(needed)) {
        throw Error(sessions.path_of(needed) + " exists already",
                    "Choose another name with --name, or remove it.");
    }
    const ImageStore store(destination.make_directory(layout::images));
    Progress copying("copying images", session.tables.images.size());
    for (ImageInfo& image : session.tables.images) {
        keep_image(image, search, store, session);
        copying.advance();
    }
    const DraftSession draft(sessions.duplicate());
    const std::uint64_t samples = write_session(session, draft.folder(), options.verbose);
    if (in_place) {
        sessions.rename(name, needed);
        notice("the original is now " + sessions.path_of(needed));
    }
    draft.publish(name);
    notice(fmt::format("wrote {} samples to {}, and kept {} of its {} images", samples,
                       sessions.path_of(name), session.tables.contents.size(), session.tables.images.size()));
}

std::string session_dir_of(const std::string& source, const std::string& session_dir) {
    // Prefer the path as typed, so that open_for_writing() can still see and refuse a symbolic link.
    const fs::path typed =
        fs::path(session_dir.empty() ? layout::local_session_dir : session_dir) / layout::sessions;
    const fs::path found = fs::path(real_path(source)).parent_path();
    boost::system::error_code ignored;
    const fs::path sessions = fs::equivalent(typed, found, ignored) ? typed : found;
    if (sessions.filename() != layout::sessions) {
        throw Error(source + " is not in a session directory", "Say where to write with --output=DIR.");
    }
    return sessions.parent_path().string();
}

/// Finds the session to convert. Replaces the usual advice, which is about recording, if there is none.
std::string find_source(const std::string& place, bool is_operand, const Specification& specification) {
    if (access(place.c_str(), F_OK) != 0 && is_operand) {
        const int reason = errno;
        throw os_error("cannot read " + place, reason,
                       "Give a stream, a recording of perf's, or a session of OProfile's.");
    }
    try {
        return find_sessions(place, specification).directories.front();
    } catch (const Error& error) {
        if (const std::string data = is_operand ? (fs::path(place) / "perf.data").string() : "perf.data";
            is_perf_data(data)) {
            throw Error(error.what(), fmt::format("Did you mean 'opimport {}'?", shell_word(data)));
        }
        if (is_operand || !specification.sessions.empty() || !specification.archive.empty()) {
            throw;
        }
        throw Error(error.what(),
                    "Name a session of OProfile's. For a stream on standard input, give - as the source.");
    }
}

}  // namespace

int run_opimport(const Arguments& arguments) {
    ImportOptions options;
    const std::optional<Arguments> words = parse_command_line(describe(options), arguments);
    if (!words) {
        return 0;
    }
    Arguments tags;
    Arguments sources;
    for (const std::string& word : *words) {
        (word.starts_with("session:") || word.starts_with("archive:") ? tags : sources).push_back(word);
    }
    const Specification& specification = options.query.specification = parse_specification(tags);
    if (sources.size() > 1 || specification.sessions.size() > 1) {
        throw Error("only one whole session can be converted at a time", "Run opimport once for each.");
    }
    if (options.force) {
        notice("--force is not needed: files are always converted, and a session is never replaced");
    }
    const bool is_streamed =
        !sources.empty() && (is_stream(sources.front()) || is_perf_data(sources.front()));
    if (options.by_cpu && !is_streamed) {
        throw Error("--separate-cpu is only for a recording of perf's", "Leave it out.");
    }
    if (!sources.empty() && !is_streamed && open_regular_file(sources.front())) {
        convert_file(sources.front(), options);
        return 0;
    }
    const std::string& session_dir = options.query.session_dir;
    if (!sources.empty() && !session_dir.empty() && !options.output.empty()) {
        throw Error("both --session-dir and --output name the destination", "Leave out one of them.");
    }
    if (is_streamed) {
        convert_streamed(sources.front(), options);
        return 0;
    }
    const bool source_is_named = !sources.empty() || !specification.archive.empty();
    const std::string usual_place = source_is_named ? "" : session_dir;
    const std::string source =
        find_source(sources.empty() ? usual_place : sources.front(), !sources.empty(), specification);
    std::string destination = options.output;
    if (destination.empty() && source_is_named) {
        destination = session_dir.empty() ? layout::local_session_dir : session_dir;
    } else if (destination.empty()) {
        destination = session_dir_of(source, session_dir);
    }
    convert_session(source, destination, options);
    return 0;
}

}  // namespace op
