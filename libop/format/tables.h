// The shared tables that sample rows refer to: images, contexts and stacks.
#pragma once

#include "libop/base/address.h"
#include "libop/base/file_stamp.h"
#include "libop/format/ids.h"
#include "libop/format/waits.h"

#include <optional>
#include <string>
#include <vector>

namespace op {

enum class ImageKind : std::uint8_t {
    unknown = 0,    ///< No mapping covered the address. Offsets mean nothing.
    file = 1,       ///< Offsets are into the file.
    vdso = 2,       ///< Likewise; its bytes are kept as a file's are.
    kernel = 3,     ///< The kernel, a module or a BPF program. Offsets count from `load_address`.
    anonymous = 4,  ///< Offsets count from `load_address`.
    source = 5,     ///< A Python or Java source file. Each offset is a SourcePosition.
};

struct ImageInfo {
    ImageId id{};
    ImageKind kind = ImageKind::unknown;
    /// As its process saw it. Else a label: "[vdso]", "kallsyms", "[MODULE]", "anon (tgid:N range:A-B)".
    std::string path = "[unknown]";
    std::string build_id;  ///< Raw bytes.
    FileStamp stamp;       ///< Zero unless the mapped file was found. Anonymous code has only a size.
    RuntimeAddress load_address;
    std::uint32_t code_stream = 0;  ///< For anonymous code: whose names apply to it.
    /// For an image known only by its modification time: that time in seconds, or 0 if it too is unknown.
    std::optional<std::uint64_t> known_by_time;
    std::optional<std::uint32_t> owner;  ///< Of its file, by owner_of_file().
    std::string
        hint;  ///< A whole warning, for a report in which it has many samples: how to get better names.
    bool is_interpreter = false;  ///< Its own frames are hidden, and so are its inlined functions.
};

/// A function that the recorder named from its runtime's own data.
struct SourceFunction {
    SourceFunctionId id{};
    ImageId image{};
    std::string name;  ///< Empty if unknown.
    std::uint32_t first_line = 0;
};

struct SourcePosition {
    static constexpr std::uint64_t line_limit = 1U << 20U;

    SourceFunctionId function{};
    std::uint32_t line = 0;  ///< 0 if unknown.

    static SourcePosition at(FileOffset offset) {
        return {static_cast<SourceFunctionId>(offset.value / line_limit),
                static_cast<std::uint32_t>(offset.value % line_limit)};
    }
    [[nodiscard]] FileOffset offset() const {
        return {number_of(function) * line_limit + (line < line_limit ? line : 0)};
    }
};

/// The generated code of one address space. A later entry replaces an earlier one of the same id.
struct CodeStream {
    std::uint32_t id = 0;
    std::uint32_t pid = 0;
    std::string problem;                 ///< Why names are missing, as a clause.
    std::string runtime;                 ///< JitRuntime::name.
    std::optional<std::uint32_t> owner;  ///< Of the files that name it.

    friend bool operator==(const CodeStream&, const CodeStream&) = default;
};

/// The source lines of a generated function. Each row applies from its offset up to the next row's.
struct GeneratedLines {
    std::vector<std::uint64_t> offsets;
    std::vector<std::uint64_t> lines;         ///< 0 where there is none.
    std::vector<std::uint64_t> file_indexes;  ///< Into `files`.
    std::vector<std::string> files;
};

/// One piece of code that a runtime reported.
struct GeneratedFunction {
    std::uint32_t stream = 0;
    RuntimeAddress start;
    std::uint64_t size = 0;
    std::string name;  ///< Empty if it is the function that was at `moved_from`.
    RuntimeAddress moved_from;
    Nanoseconds earliest = 0;  ///< It was put there at some time between these two.
    Nanoseconds latest = 0;
    std::optional<GeneratedLines> lines;
};

/// Generated code that the recorder saw change, after it had been sampled.
struct CodeChange {
    /// Code is watched in aligned chunks of this size, and a change lies within one.
    static constexpr std::uint64_t chunk_size = 64;
    static constexpr RuntimeAddress chunk_of(RuntimeAddress address) {
        return {address.value / chunk_size * chunk_size};
    }

    std::uint32_t stream = 0;
    RuntimeAddress start;
    std::uint64_t size = 0;
    Nanoseconds earliest = 0;
    Nanoseconds latest = 0;
    bool is_replacement = false;  ///< Otherwise so little changed that it may be the same function.
};

/// Where a part of a file is loaded.
struct LoadedRange {
    FileOffset offset;
    ElfAddress start;
    std::uint64_t size = 0;
};

/// The result of keeping an image. It is written after the ImageInfo, since copying takes time.
struct ImageContent {
    ImageId image{};
    std::string hash;          ///< The image's identity. Empty if the right bytes could not be had.
    bool kept = false;         ///< There is a copy in the image store.
    std::string symbols_hash;  ///< A table in the image store: a debug file's, or by offset for other kinds.
    std::string problem;       ///< Why there is no hash, copy or table, as a clause.
    /// For a file that could not be copied: a table of all its functions, and the segments that place them.
    std::string functions_hash;
    std::vector<LoadedRange> segments;
};

/// A task with its executable, name and cgroup. A change to any of them starts a new one.
struct Context {
    ContextId id{};
    TaskId task{};
    std::string executable;  ///< Empty for a kernel thread, or if unknown.
    std::string comm = "[unknown]";
    std::string cgroup;  ///< In the v2 tree. Empty if unknown.
};

/// One call site and those above it. A sample's own address is not part of its stack.
struct StackFrame {
    StackId id{};
    StackId caller{};  ///< None at the outermost frame.
    ImageId image{};
    FileOffset offset;             ///< Within the calling instruction, or the one that was interrupted.
    std::string cut_reason;        ///< If set, this is not a frame, but marks a stack that was truncated.
    bool is_signal_frame = false;  ///< The code that a signal's handler returns to.
    bool is_hidden = false;        ///< An interpreter's own. Reports leave it out unless asked.
};

struct TablesPage {
    std::vector<ImageInfo> images;
    std::vector<ImageContent> contents;
    std::vector<Context> contexts;
    std::vector<StackFrame> frames;
    std::vector<CodeStream> code_streams;
    std::vector<GeneratedFunction> generated_functions;
    std::vector<CodeChange> code_changes;
    std::vector<WaitCause> causes;
    std::vector<SourceFunction> source_functions;

    [[nodiscard]] std::size_t size() const {
        return images.size() + contents.size() + contexts.size() + frames.size() + code_streams.size() +
               generated_functions.size() + code_changes.size() + causes.size() + source_functions.size();
    }
};

}  // namespace op
