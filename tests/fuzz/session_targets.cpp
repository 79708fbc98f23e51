// Sessions, ours, OProfile's and perf's, from their bytes to the tables and rows that reports rely on.
#include "daemon/import/perf_import.h"
#include "libop/base/content_hash.h"
#include "libop/format/block.h"
#include "libop/images/image_store.h"
#include "libop/oprofile/oprofile_file.h"
#include "libop/reader/session_reader.h"
#include "libop/session/accounts.h"
#include "libop/stream/stream_import.h"
#include "libop/writer/session_folder.h"
#include "tests/fuzz/target.h"
#include "tests/unit/support.h"

#include <algorithm>
#include <filesystem>

namespace op::fuzz {
namespace {

template <class Id, class Value>
bool has(const IdTable<Id, Value>& table, Id id) {
    return number_of(id) < table.id_limit();
}

void check_place(const Session& session, ImageId image, FileOffset offset) {
    require(has(session.images, image), "an image is in its table");
    if (const GeneratedPlaces& places = session.images[image].generated; !places.empty()) {
        std::ignore = places.function_at(offset);
    }
}

void check_tables(const Session& session) {
    for (const Task& task : session.tasks) {
        require(task.creator < task.id && task.process <= task.id, "a creator comes before what it made");
        require(task.recording < session.recordings.size(), "a task has a recording");
    }
    for (const Context& context : session.contexts) {
        require(has(session.tasks, context.task), "a context's task is in its table");
    }
    for (const WaitCause& cause : session.causes) {
        require(has(session.contexts, cause.context) && has(session.stacks, cause.stack) &&
                    has(session.stacks, cause.site),
                "a waker's ids are valid");
    }
    for (const StackFrame& frame : session.stacks) {
        require(frame.caller < frame.id, "a caller comes first");
        check_place(session, frame.image, frame.offset);
    }
}

void check_rows(const Session& session, const SampleBlock& block) {
    require(block.event < session.events.size(), "a block's event is the session's");
    for (const SampleRow& row : block.rows) {
        require(has(session.contexts, row.context) && has(session.stacks, row.stack) &&
                    has(session.causes, row.cause),
                "a row's ids are valid");
        check_place(session, block.image, row.offset);
    }
}

/// How many samples it has.
std::uint64_t read_and_check(const std::string& folder, bool with_hidden_frames = false) {
    SessionReader reader(open_snapshot({folder}), {.with_hidden_frames = with_hidden_frames});
    const Session& session = reader.session();
    std::uint64_t samples = 0;
    std::map<std::uint32_t, std::uint64_t> weights;
    reader.read_samples(
        [&](const SampleBlock& block, std::uint32_t) {
            check_rows(session, block);
            std::uint64_t& weight = weights[block.event];
            for (const SampleRow& row : block.rows) {
                require(!__builtin_add_overflow(samples, row.samples, &samples) &&
                            !__builtin_add_overflow(weight, row.weight, &weight),
                        "totals do not wrap");
            }
        },
        [&](const SampleBlock& block, std::uint32_t) { check_rows(session, block); });
    check_tables(session);
    require(accounts_of(session.recordings).stored == samples, "the rows add up to the accounts");
    for (const StoredRecording& recording : session.recordings) {
        std::ignore = check_coverage(recording, session.warnings);
    }
    return samples;
}

std::string file_for(BlockKind kind) {
    switch (has_rows(kind) ? BlockKind::samples : kind) {
        case BlockKind::journal:
            return "journal.000001";
        case BlockKind::tables:
            return "tables.000001";
        case BlockKind::window:
            return "windows.000001";
        case BlockKind::samples:
            return "a.samples";
        default:
            return "manifest";
    }
}

/// The blocks get their checksums here. With recording 0 a payload goes into its kind's file as it is.
void session(std::string_view input) {
    const Parts parts(input);
    std::map<std::string, std::string> files;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (const std::string_view part = parts[i]; part.size() >= block_head_size) {
            const Block block{static_cast<BlockKind>(part[0] & 15), static_cast<std::uint32_t>(part[1] & 3),
                              part.substr(block_head_size)};
            files.try_emplace(file_for(block.kind), file_header()).first->second +=
                block.recording == 0 ? std::string(block.payload) : encode_block(block);
        }
    }
    test::ScratchFolder scratch;
    for (const auto& [name, bytes] : files) {
        scratch.write("samples/whole/" + name, bytes);
    }
    std::uint64_t samples = 0;
    if (!accepts([&] { samples = read_and_check(scratch / "samples/whole"); })) {
        return;
    }
    SessionReader({scratch / "samples/whole"})
        .copy_directory(
            0, [](const SampleBlock&, const SampleRow&, std::uint32_t) { return true; },
            [&](const std::string& name, std::string_view bytes) {
                scratch.write("samples/copy/" + name, bytes);
            });
    require(read_and_check(scratch / "samples/copy", true) == samples, "a copy has the same samples");
}

/// As for a session, but all in one stream.
void stream(std::string_view input) {
    const Parts parts(input);
    std::string bytes = file_header();
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (const std::string_view part = parts[i]; part.size() >= block_head_size) {
            const Block block{static_cast<BlockKind>(part[0] & 15), 1, part.substr(block_head_size)};
            bytes += (part[1] & 3) == 0 ? std::string(block.payload) : encode_block(block);
        }
    }
    const test::ScratchFolder scratch;
    const Directory folder = Directory::create(scratch / "dir");
    ImportedStream imported;
    std::uint64_t samples = 0;
    const bool is_read = accepts([&] {
        StreamInput stream(file_in_memory(bytes), "stream");
        imported = import_stream(stream, folder, "current");
        samples = read_and_check(scratch / "dir/samples/current");
    });
    require(Directory::open(scratch.path()).list().size() == 1, "nothing is written beside the folder");
    require(!is_read || !imported.warnings.empty() || samples <= imported.samples, "no sample is made up");
}

void perf_data(std::string_view input) {
    const test::ScratchFolder scratch;
    ImportedPerfData imported;
    const bool is_imported = accepts([&] {
        imported =
            import_perf_data(PerfFile::open(file_in_memory(input), "perf.data"), BuildIdSearch({}, ""), false,
                             std::make_shared<SessionFolder>(Directory::create(scratch / "samples/current")),
                             std::make_shared<ImageStore>(Directory::create(scratch / "images")));
    });
    require(!is_imported || read_and_check(scratch / "samples/current") == imported.samples,
            "every sample that was imported can be read");
}

/// One file as it is on disk, followed by a block that no damage may hide.
void blocks(std::string_view input) {
    const std::string last = "the last of " + content_hash(input);
    std::string bytes(input);
    bytes.resize(std::max(bytes.size(), file_header_size));
    bytes += encode_block({BlockKind::window, 1, last});
    bool is_found = false;
    const auto visit = [&](const Block& block) {
        is_found = block.payload == last;
        return true;
    };
    if (accepts(
            [&] { std::ignore = read_blocks(file_in_memory(bytes).get(), bytes.size(), "file", visit); })) {
        require(is_found, "an intact block is found after any damage");
    }
}

/// The payload of a kept table of functions.
void kept_symbols(std::string_view input) {
    const std::string table = file_header() + encode_block({.kind = BlockKind::symbols, .payload = input});
    const std::string hash = content_hash(table);
    test::ScratchFolder scratch;
    scratch.write(hash + ".symbols", table);
    std::ignore = load_kept_symbols(scratch.path(), hash);
}

/// Parts: a sample file, and an abi file.
void oprofile_file(std::string_view input) {
    const Parts parts(input, 2);
    const OProfileFile file = parse_oprofile_file(parts[0], parse_oprofile_abi(parts[1]));
    require(file.counts.size() <= parts[0].size() / 16, "a file gives no more counts than it holds");
    const OProfileFile again = parse_oprofile_file(encode_oprofile_file(file));
    require(again.problem.empty() && again.counts == file.counts, "counts that are written read back");
}

/// Parts: a path below the session's folder, that file's bytes, another path, and so on.
void oprofile_session(std::string_view input) {
    const Parts parts(input);
    test::ScratchFolder scratch;
    scratch.write("samples/current/stats/total_samples", "0");
    for (std::size_t i = 0; i + 1 < parts.size(); i += 2) {
        const std::string path = "samples/current/" + std::string(parts[i]);
        try {
            if (path.find("..") == std::string::npos && path.find('\0') == std::string::npos) {
                scratch.write(path, parts[i + 1]);
            }
        } catch (const std::filesystem::filesystem_error&) {
            return;  // No folder could hold these paths.
        }
    }
    accepts([&] { read_and_check(scratch / "samples/current"); });
}

const Target session_target("session", session, Form::blocks);
const Target perf_data_target("perf-data", perf_data);
const Target stream_target("stream", stream, Form::blocks);
const Target blocks_target("blocks", blocks);
const Target kept_symbols_target("kept-symbols", kept_symbols);
const Target oprofile_file_target("oprofile-file", oprofile_file);
const Target oprofile_session_target("oprofile-session", oprofile_session);

}  // namespace
}  // namespace op::fuzz
