// The machine that the recorder runs on. Whatever can hang on a file system or a process runs on HostThreads.
#pragma once

#include "daemon/host/host.h"
#include "daemon/host/image_catalog.h"
#include "daemon/system/cgroup_names.h"

namespace op {

class LiveHost : public Host {
public:
    LiveHost(KernelSpace kernel, const std::optional<CgroupTree>& cgroups);

    /// Call it about once a second. True if release_idle_mounts() is due, once all samples so far are
    /// counted.
    [[nodiscard]] bool maintain(const ForEachMapping& for_each_mapping);
    void release_idle_mounts() { mounts_.release_idle(); }

    KernelSpace& kernel() override { return kernel_; }
    std::string_view cgroup_name(CgroupId id) override { return cgroups_.name_of(id); }
    std::uint64_t take_timeouts() override { return threads_.take_failures(); }

    bool is_hung(std::uint32_t pid) override { return threads_.is_hung(CallTarget::process(pid)); }
    std::vector<TaskRef> list_tasks() override;
    std::optional<ProcessSnapshot> read_process(std::uint32_t pid) override;
    ProcessSnapshot read_mappings(TaskRef task) override;
    std::optional<TaskStat> read_stat(std::uint32_t pid) override;
    std::string read_command_line(std::uint32_t pid) override;
    std::string read_memory(TaskRef task, RuntimeAddress address, std::size_t size) override;
    std::optional<std::uint32_t> read_user(std::uint32_t pid) override;
    std::optional<std::uint64_t> blocked_signals(TaskRef task) override;
    bool has_file_mapped(const MappingRef& mapping) override;
    bool shares_memory(TaskRef creator, std::uint32_t child_pid) override;

    void note_changes(std::span<const Change> changes) override { images_.note_changes(changes); }
    Mapping open_mapping(const MappingReport& report) override;
    std::vector<Mapping> open_mappings(const ProcessSnapshot& process, bool lazily) override;
    FileCheck check_file(const Mapping& mapping, TaskRef task, Nanoseconds time) override;
    ImageDetails read_details(const ImageRef& image) override;
    std::string read_file(const ImageRef& image, FileOffset offset, std::size_t size) override;
    std::shared_ptr<const UnwindTable> read_unwind_table(const ImageRef& image,
                                                         FrameTable::Kind kind) override;

    std::optional<JitUpdate> read_jit(const std::shared_ptr<JitSource>& source, JitQuery query) override;

protected:
    bool inspect_memory(TaskRef task, std::function<void(const ProcessMemory&)> job) override;
    bool inspect_elf(const ImageRef& image, std::function<void(const ElfFile&)> job) override;

private:
    /// These give an empty result if there is no answer.
    template <class Function>
    auto call_on_process(std::uint32_t pid, Function function);
    template <class Function>
    auto call_on_file(const MappedImage& image, Function function);

    KernelSpace kernel_;
    CgroupNames cgroups_;
    HostThreads threads_;
    IdleMounts mounts_{threads_};
    ImageCatalog images_{threads_, mounts_};
};

}  // namespace op
