#include "daemon/host/live_host.h"

#include "daemon/images/file_finder.h"
#include "daemon/system/task_memory.h"
#include "libop/base/file_io.h"

#include <fmt/format.h>

namespace op {

template <class Function>
auto LiveHost::call_on_process(std::uint32_t pid, Function function) {
    using Result = std::invoke_result_t<Function>;
    return threads_.call(CallTarget::process(pid), std::move(function)).value_or(Result{});
}

template <class Function>
auto LiveHost::call_on_file(const MappedImage& image, Function function) {
    using Result = std::invoke_result_t<Function>;
    if (!image.file || !image.file->may_be_available()) {
        return Result{};
    }
    const FileStamp& stamp = image.file->info().stamp;
    return threads_.call(CallTarget::file(stamp.device, stamp.inode), std::move(function)).value_or(Result{});
}

LiveHost::LiveHost(KernelSpace kernel, const std::optional<CgroupTree>& cgroups)
    : kernel_(std::move(kernel)), cgroups_(cgroups) {}

bool LiveHost::maintain(const ForEachMapping& for_each_mapping) {
    images_.tidy();
    return mounts_.find_idle(for_each_mapping);
}

std::vector<TaskRef> LiveHost::list_tasks() {
    return op::list_tasks();
}

std::optional<ProcessSnapshot> LiveHost::read_process(std::uint32_t pid) {
    const auto read = [pid] { return op::read_process(pid).value_or(ProcessSnapshot{}); };
    ProcessSnapshot process = call_on_process(pid, read);
    return process.threads.empty() ? std::nullopt : std::optional(std::move(process));
}

ProcessSnapshot LiveHost::read_mappings(TaskRef task) {
    return call_on_process(task.pid, [task] { return read_process_mappings(task); });
}

std::optional<TaskStat> LiveHost::read_stat(std::uint32_t pid) {
    return call_on_process(pid, [pid] { return read_process_stat(pid); });
}

std::string LiveHost::read_command_line(std::uint32_t pid) {
    return call_on_process(pid, [pid] { return read_task_command_line(pid); });
}

std::string LiveHost::read_memory(TaskRef task, RuntimeAddress address, std::size_t size) {
    return call_on_process(task.pid, [=] { return read_task_memory(task, address, size); });
}

bool LiveHost::inspect_memory(TaskRef task, std::function<void(const ProcessMemory&)> job) {
    return call_on_process(task.pid, [task, job = std::move(job)] {
        const UniqueFd memory = open_task_memory(task);
        job({[&](std::uint64_t address, std::size_t size) { return read_at(memory.get(), address, size); }});
        return true;
    });
}

bool LiveHost::inspect_elf(const ImageRef& image, std::function<void(const ElfFile&)> job) {
    return call_on_file(*image, [image, job = std::move(job)] {
        const std::unique_ptr<ElfFile> elf = open_elf_of(*image);
        if (elf) {
            job(*elf);
        }
        return elf != nullptr;
    });
}

std::optional<std::uint32_t> LiveHost::read_user(std::uint32_t pid) {
    return call_on_process(pid,
                           [pid] { return read_proc_field(fmt::format("/proc/{}/status", pid), "Uid:"); });
}

std::optional<std::uint64_t> LiveHost::blocked_signals(TaskRef task) {
    return call_on_process(task.pid, [task] { return read_blocked_signals(task.tid); });
}

bool LiveHost::has_file_mapped(const MappingRef& mapping) {
    return call_on_process(mapping.task.pid, [mapping] { return read_link(mapping.link()).has_value(); });
}

bool LiveHost::shares_memory(TaskRef creator, std::uint32_t child_pid) {
    return call_on_process(creator.pid, [=] { return kernel_shows_shared_memory(creator.tid, child_pid); });
}

Mapping LiveHost::open_mapping(const MappingReport& report) {
    return images_.open(report);
}

std::vector<Mapping> LiveHost::open_mappings(const ProcessSnapshot& process, bool lazily) {
    return images_.open_all(process, lazily);
}

FileCheck LiveHost::check_file(const Mapping& mapping, TaskRef task, Nanoseconds time) {
    ImageFile& file = *mapping.image->file;
    file.note_mapping({task, mapping.start, mapping.end});
    const ImageFile::Verified last = file.verified();
    if (time <= last.time) {
        return {last.time};
    }
    const Nanoseconds now = record_clock_now();
    const std::optional<FileStamp> stamp = file.cached_stamp();
    const std::optional<ImageRef> rewritten =
        stamp == last.stamp
            ? ImageRef{}
            : call_on_file(*mapping.image, [image = mapping.image] { return find_rewrite(*image); });
    if (!rewritten && stamp && (stamp->size != last.stamp.size || stamp->modified != last.stamp.modified)) {
        return {now,
                share_image({.info = {.kind = ImageKind::file, .path = file.info().path, .stamp = *stamp},
                             .problem = "it was overwritten while it was mapped"})};
    }
    if (rewritten && *rewritten) {
        mounts_.add((*rewritten)->file);
    } else if (rewritten) {
        file.note_verified({now, stamp.value_or(last.stamp)});
    }
    return {now, rewritten.value_or(nullptr)};
}

ImageDetails LiveHost::read_details(const ImageRef& image) {
    return call_on_file(*image, [image] {
        constexpr std::size_t max_build_id_size = 64;
        ImageFile::Handle handle = image->file->hold();
        const std::unique_ptr<ElfFile> elf = handle ? open_elf_of(*image) : nullptr;
        return ImageDetails{elf ? elf->build_id().substr(0, max_build_id_size) : "", std::move(handle),
                            is_large_for_free_space(*image->file)};
    });
}

std::string LiveHost::read_file(const ImageRef& image, FileOffset offset, std::size_t size) {
    return call_on_file(*image, [=] { return read_at(image->file->open().get(), offset.value, size); });
}

std::shared_ptr<const UnwindTable> LiveHost::read_unwind_table(const ImageRef& image, FrameTable::Kind kind) {
    return call_on_file(*image, [=] { return load_unwind_table(*image, kind); });
}

std::optional<JitUpdate> LiveHost::read_jit(const std::shared_ptr<JitSource>& source, JitQuery query) {
    return threads_.call(CallTarget::jit_files(source.get()),
                         [source, query = std::move(query)] {
                             source->refresh(query);
                             return true;
                         })
               ? std::optional(source->take_update())
               : std::nullopt;
}

}  // namespace op
