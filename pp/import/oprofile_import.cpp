#include "pp/import/oprofile_import.h"

#include "libop/base/file_io.h"
#include "libop/base/progress.h"
#include "libop/base/real_path.h"
#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "libop/format/layout.h"
#include "libop/images/image_store.h"
#include "libop/oprofile/oprofile_file.h"
#include "libop/oprofile/oprofile_session.h"
#include "libop/symbols/elf_symbols.h"
#include "libop/writer/draft_session.h"
#include "libop/writer/import_lock.h"
#include "libop/writer/open_for_writing.h"
#include "libop/writer/session_writer.h"
#include "pp/command/session_search.h"
#include "pp/import/unknown_file.h"
#include "pp/output/output.h"
#include "pp/query/image_names.h"

#include <boost/filesystem/operations.hpp>
#include <fmt/format.h>

#include <functional>
#include <numeric>

namespace op {
namespace {

namespace fs = boost::filesystem;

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

}  // namespace

void convert_oprofile_file(const std::string& source, const ImportOptions& options) {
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

void convert_oprofile_session(const std::string& source, const std::string& destination_path,
                              const ImportOptions& options) {
    if (!is_oprofile_session(source)) {
        throw Error(source + " is already in opkin's format", "To copy it, use oparchive.");
    }
    const std::string name = options.session_name(fs::path(real_path(source)).filename().string());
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

}  // namespace op
