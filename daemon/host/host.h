// All that the pipeline asks of the machine that its records come from.
//
// A call that gets no answer in about a second returns as if the process or the file had gone, and is
// counted.
#pragma once

#include "daemon/images/image_elf.h"
#include "daemon/images/mapping_set.h"
#include "daemon/jit/jit_source.h"
#include "daemon/kernel/kernel_space.h"
#include "daemon/system/proc_scan.h"
#include "daemon/system/task_memory.h"

namespace op {

struct FileCheck {
    Nanoseconds time = 0;  ///< The answer holds for samples up to then.
    ImageRef rewritten;    ///< The new image, if the file has been overwritten in place.
};

/// What is read of an image only once it has a sample.
struct ImageDetails {
    std::string build_id;
    ImageFile::Handle handle;  ///< Keeps the file within reach until it has been copied.
    bool is_large_for_free_space = false;
};

class Host {
public:
    Host() = default;
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    virtual ~Host() = default;

    virtual KernelSpace& kernel() = 0;
    /// Empty for one that is gone. Valid until the next call.
    virtual std::string_view cgroup_name(CgroupId id) = 0;
    /// The calls that have got no answer since this was last asked.
    virtual std::uint64_t take_timeouts() = 0;

    // Tasks, as they are now.

    /// Whether a call about it is still waiting for an answer. If so, it has not gone.
    virtual bool is_hung(std::uint32_t pid) = 0;
    virtual std::vector<TaskRef> list_tasks() = 0;
    virtual std::optional<ProcessSnapshot> read_process(std::uint32_t pid) = 0;
    /// A snapshot without threads. It has no mappings if the task has gone.
    virtual ProcessSnapshot read_mappings(TaskRef task) = 0;
    virtual std::optional<TaskStat> read_stat(std::uint32_t pid) = 0;
    virtual std::string read_command_line(std::uint32_t pid) = 0;
    virtual std::string read_memory(TaskRef task, RuntimeAddress address, std::size_t size) = 0;
    virtual std::optional<std::uint32_t> read_user(std::uint32_t pid) = 0;
    virtual std::optional<std::uint64_t> blocked_signals(TaskRef task) = 0;
    /// Whether it has some file mapped at exactly that range.
    virtual bool has_file_mapped(const MappingRef& mapping) = 0;
    virtual bool shares_memory(TaskRef creator, std::uint32_t child_pid) = 0;

    // The images behind mappings.

    /// Call it before opening their mappings: a short process's files can often be found through its creator.
    virtual void note_changes(std::span<const Change> changes) = 0;
    virtual Mapping open_mapping(const MappingReport& report) = 0;
    /// For a process that was running already. With `lazily`, its files are left pending.
    virtual std::vector<Mapping> open_mappings(const ProcessSnapshot& process, bool lazily) = 0;
    /// For a mapping of a file, in which `task` was sampled at `time`.
    virtual FileCheck check_file(const Mapping& mapping, TaskRef task, Nanoseconds time) = 0;
    virtual ImageDetails read_details(const ImageRef& image) = 0;
    virtual std::string read_file(const ImageRef& image, FileOffset offset, std::size_t size) = 0;
    virtual std::shared_ptr<const UnwindTable> read_unwind_table(const ImageRef& image,
                                                                 FrameTable::Kind kind) = 0;

    // The names of generated code.

    virtual std::optional<JitUpdate> read_jit(const std::shared_ptr<JitSource>& source, JitQuery query) = 0;

    // For a runtime that takes many reads to decode. `read` may hang for ever, so it must own all that it
    // uses. These give what it returns, or a default value if there is no answer.

    template <class Read>
    auto with_memory(TaskRef task, Read read) {
        const auto result = std::make_shared<std::invoke_result_t<Read, ProcessMemory>>();
        const auto job = [result, read = std::move(read)](const ProcessMemory& memory) {
            *result = read(memory);
        };
        return inspect_memory(task, job) ? std::move(*result) : std::invoke_result_t<Read, ProcessMemory>{};
    }

    template <class Read>
    auto with_elf(const ImageRef& image, Read read) {
        const auto result = std::make_shared<std::invoke_result_t<Read, ElfFile>>();
        const auto job = [result, read = std::move(read)](const ElfFile& elf) { *result = read(elf); };
        return inspect_elf(image, job) ? std::move(*result) : std::invoke_result_t<Read, ElfFile>{};
    }

protected:
    /// These return whether `job` has run to its end.
    virtual bool inspect_memory(TaskRef task, std::function<void(const ProcessMemory&)> job) = 0;
    virtual bool inspect_elf(const ImageRef& image, std::function<void(const ElfFile&)> job) = 0;
};

}  // namespace op
