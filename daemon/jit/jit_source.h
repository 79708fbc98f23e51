// Follows what one process says of its generated code, in a perf map and a jitdump file.
#pragma once

#include "daemon/images/image.h"
#include "daemon/jit/code_watch.h"
#include "daemon/jit/jit_files.h"
#include "daemon/jit/jit_formats.h"
#include "libop/session/runtimes.h"

#include <tsl/robin_set.h>

#include <span>

namespace op {

struct JitQuery {
    bool has_ended = false;  ///< The process has exited, or called exec.
    bool looks_for_files = false;
    std::vector<ImageRef> images;                ///< What it has mapped. Needed only when looking for files.
    std::vector<RuntimeAddress> sampled_chunks;  ///< For CodeWatch.
    std::uint32_t sampled_tid = 0;  ///< The first thread may have exited, and then shows no memory.
};

struct JitUpdate {
    std::vector<ReportedFunction> functions;
    std::vector<CodeChange> changes;
    std::string problem;
    std::string_view runtime;
    std::optional<std::uint32_t> owner;  ///< Of its files, which name source files.
    bool has_file = false;
};

/// Its calls may hang on the file system.
class JitSource {
public:
    /// `process` is null if it has not been found yet. A file last written before `began`, on the record
    /// clock, is of a program that it ran earlier.
    JitSource(std::uint32_t pid, std::shared_ptr<const JitProcess> process, Nanoseconds began)
        : pid_(pid), process_(std::move(process)), began_(began) {}

    [[nodiscard]] std::uint32_t pid() const { return pid_; }

    /// Reads the files, and checks the sampled code. The results wait for take_update(), as it may return
    /// late.
    void refresh(const JitQuery& query);
    /// It never blocks.
    [[nodiscard]] JitUpdate take_update() {
        return {std::exchange(unread_, {}),
                std::exchange(changes_, {}),
                problem(),
                runtime_->name,
                process_ ? std::optional(process_->user) : std::nullopt,
                has_file()};
    }

    /// Looks for the files, and notes the runtime.
    void find_files(const JitQuery& query);

    /// What has been added since the last call, with times on the record clock. With `to_the_end` it does
    /// not stop after a short while, and takes a last line that has no newline.
    [[nodiscard]] std::vector<ReportedFunction> read(bool to_the_end);

    [[nodiscard]] bool has_file() const { return map_ || dump_; }

    /// Why names are missing, and how to get them, as a clause. Empty if there is nothing to say.
    [[nodiscard]] std::string problem() const;

private:
    void find_dump(std::span<const ImageRef> images);
    void find_map();
    [[nodiscard]] bool is_full() const;
    void add(std::vector<ReportedFunction> found, std::vector<ReportedFunction>& functions);
    void read_map(bool to_the_end, std::vector<ReportedFunction>& functions);
    void read_dump(bool to_the_end, std::vector<ReportedFunction>& functions);
    void set_times(std::span<ReportedFunction> functions, int fd) const;
    void watch_code(const JitQuery& query, std::span<const ReportedFunction> named);

    std::uint32_t pid_;
    std::shared_ptr<const JitProcess> process_;
    Nanoseconds began_;
    UniqueFd map_;
    std::uint64_t map_position_ = 0;
    std::string map_tail_;  ///< The bytes before that position. If they change, the file was written anew.
    FileStamp map_stamp_;
    std::uint64_t map_bytes_read_ = 0;
    bool in_long_line_ = false;
    UniqueFd dump_;
    JitdumpReader dump_reader_;
    bool is_dump_unfinished_ = false;
    tsl::robin_set<std::size_t> dumped_;  ///< Hashes of the functions that the map need not repeat.
    std::size_t function_count_ = 0;
    std::size_t name_bytes_ = 0;
    Nanoseconds read_at_ = 0;
    const JitRuntime* runtime_ = &runtime_named("");
    std::string problem_;
    std::vector<ReportedFunction> unread_;
    CodeWatch watch_;
    std::vector<CodeChange> changes_;
};

}  // namespace op
