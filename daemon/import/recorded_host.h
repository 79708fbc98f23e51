// The machine that a recording of perf's was made on. Its tasks are long gone, and only its files may be
// left.
#pragma once

#include "daemon/host/host.h"
#include "daemon/import/kernel_symbols.h"
#include "daemon/import/recorded_images.h"
#include "daemon/import/recorded_jit.h"

namespace op {

class RecordedHost final : public Host {
public:
    /// It takes the existing processes out of `survey` as it is asked for them.
    RecordedHost(const PerfFile& file, Survey& survey, const RecordedMachine& machine,
                 const BuildIdSearch& search, const KernelSymbols& symbols, const ResourceGuard& guard);

    [[nodiscard]] std::vector<Warning> take_warnings() { return std::exchange(warnings_, {}); }

    KernelSpace& kernel() override { return kernel_; }
    std::string_view cgroup_name(CgroupId id) override;
    std::uint64_t take_timeouts() override { return 0; }

    std::optional<ProcessSnapshot> read_process(std::uint32_t pid) override {
        return survey_->existing.take(pid);
    }
    bool is_hung(std::uint32_t /*pid*/) override { return false; }
    std::vector<TaskRef> list_tasks() override { return {}; }
    ProcessSnapshot read_mappings(TaskRef /*task*/) override { return {}; }
    std::optional<TaskStat> read_stat(std::uint32_t /*pid*/) override { return {}; }
    std::string read_command_line(std::uint32_t /*pid*/) override { return {}; }
    std::string read_memory(TaskRef /*task*/, RuntimeAddress /*address*/, std::size_t /*size*/) override {
        return {};
    }
    std::optional<std::uint32_t> read_user(std::uint32_t /*pid*/) override { return {}; }
    std::optional<std::uint64_t> blocked_signals(TaskRef /*task*/) override { return {}; }
    bool has_file_mapped(const MappingRef& /*mapping*/) override { return true; }
    bool shares_memory(TaskRef /*creator*/, std::uint32_t /*child_pid*/) override { return false; }

    void note_changes(std::span<const Change> /*changes*/) override {}
    Mapping open_mapping(const MappingReport& report) override { return images_.open(report); }
    std::vector<Mapping> open_mappings(const ProcessSnapshot& process, bool lazily) override;
    FileCheck check_file(const Mapping& /*mapping*/, TaskRef /*task*/, Nanoseconds /*time*/) override {
        return {UINT64_MAX};
    }
    ImageDetails read_details(const ImageRef& image) override;
    std::string read_file(const ImageRef& image, FileOffset offset, std::size_t size) override;
    std::shared_ptr<const UnwindTable> read_unwind_table(const ImageRef& image,
                                                         FrameTable::Kind kind) override {
        return load_unwind_table(*image, kind);
    }

    std::optional<JitUpdate> read_jit(const std::shared_ptr<JitSource>& source, JitQuery query) override {
        return jit_.read(*source, query);
    }

protected:
    bool inspect_memory(TaskRef /*task*/, std::function<void(const ProcessMemory&)> /*job*/) override {
        return false;
    }
    bool inspect_elf(const ImageRef& image, std::function<void(const ElfFile&)> job) override;

private:
    Survey* survey_;
    const ResourceGuard* guard_;
    std::vector<Warning> warnings_;
    KernelSpace kernel_;
    RecordedImages images_;
    RecordedJit jit_;
};

}  // namespace op
