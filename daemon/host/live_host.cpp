#include "daemon/host/live_host.h"

#include "daemon/images/file_finder.h"
#include "daemon/system/task_memory.h"
#include "libop/base/file_io.h"

namespace op {

template <class Function>
auto LiveHost::ask_process(std::uint32_t pid, Function function) {
    using Result = std::invoke_result_t<Function>;
    return threads_.call(CallTarget::process(pid), std::move(function)).value_or(Result{});
}

template <class Function>
auto LiveHost::ask_file(const MappedImage& image, Function function) {
    using Result = std::invoke_result_t<Function>;
    if (!image.file || !image.file->may_be_available()) {
        return Result{};
    }
    const FileStamp& stamp = image.file->facts().stamp;
    return threads_.call(CallTarget::file(stamp.device, stamp.inode), std::move(function)).value_or(Result{});
}

LiveHost::LiveHost(KernelSpace kernel, const std::optional<CgroupTree>& cgroups)
    : kernel_(std::move(kernel)), cgroups_(cgroups) {}

bool LiveHost::tidy() {
    images_.tidy();
    return mounts_.find_idle();
}

std::vector<TaskRef> LiveHost::list_tasks() {
    return op::list_tasks();
}

std::optional<ProcessSnapshot> LiveHost::read_process(std::uint32_t pid) {
    const auto read = [pid] { return op::read_process(pid).value_or(ProcessSnapshot{}); };
    ProcessSnapshot process = ask_process(pid, read);
    return process.threads.empty() ? std::nullopt : std::optional(std::move(process));
}

ProcessSnapshot LiveHost::read_mappings(TaskRef task) {
    return ask_process(task.pid, [task] { return read_process_mappings(task); });
}

std::optional<TaskStat> LiveHost::read_stat(std::uint32_t pid) {
    return ask_process(pid, [pid] { return read_process_stat(pid); });
}

std::string LiveHost::read_command_line(std::uint32_t pid) {
    return ask_process(pid, [pid] { return read_task_command_line(pid); });
}

std::string LiveHost::read_memory(std::uint32_t tid, RuntimeAddress address, std::size_t size) {
    return ask_process(tid, [=] { return read_task_memory(tid, address, size); });
}

std::optional<std::uint64_t> LiveHost::blocked_signals(std::uint32_t tid) {
    return ask_process(tid, [tid] { return read_blocked_signals(tid); });
}

bool LiveHost::has_file_mapped(const FileUser& user) {
    return ask_process(user.task.pid, [user] { return read_link(user.link()).has_value(); });
}

bool LiveHost::shares_memory(std::uint32_t creator_tid, std::uint32_t child_pid) {
    return ask_process(creator_tid, [=] { return kernel_shows_shared_memory(creator_tid, child_pid); });
}

Mapping LiveHost::open_mapping(const CodeMapped& mapped, std::optional<Nanoseconds> mapped_at) {
    return images_.open(mapped, mapped_at);
}

std::vector<Mapping> LiveHost::open_mappings(const ProcessSnapshot& process, bool lazily) {
    return images_.open_all(process, lazily);
}

FileCheck LiveHost::check_file(const Mapping& mapping, TaskRef task, Nanoseconds time) {
    ImageFile& file = *mapping.image->file;
    file.note_user({task, mapping.start, mapping.end});
    if (const Nanoseconds verified = file.verified_at(); time <= verified) {
        return {verified};
    }
    FileCheck check{record_clock_now()};
    if (!file.has_same_stamp()) {
        check.rewritten = ask_file(*mapping.image, [image = mapping.image] { return find_rewrite(*image); });
    }
    if (check.rewritten) {
        mounts_.add(check.rewritten->file);
    } else {
        file.note_verified(check.time);
    }
    return check;
}

ImageDetails LiveHost::read_details(const ImageRef& image) {
    return ask_file(*image, [image] {
        constexpr std::size_t max_build_id_size = 64;
        ImageFile::Handle handle = image->file->hold();
        const std::unique_ptr<ElfFile> elf = handle ? open_elf_of(*image) : nullptr;
        return ImageDetails{elf ? elf->build_id().substr(0, max_build_id_size) : "", std::move(handle),
                            holds_scarce_space(*image->file)};
    });
}

std::string LiveHost::read_file(const ImageRef& image, FileOffset offset, std::size_t size) {
    return ask_file(*image, [=] { return read_at(image->file->open().get(), offset.value, size); });
}

std::shared_ptr<const UnwindTable> LiveHost::read_unwind_table(const ImageRef& image, FrameTable::Kind kind) {
    return ask_file(*image, [=] { return load_unwind_table(*image, kind); });
}

std::shared_ptr<const JitHome> LiveHost::find_jit_home(std::uint32_t pid) {
    return ask_process(pid, [pid] { return op::find_jit_home(pid); });
}

std::optional<JitUpdate> LiveHost::read_jit(const std::shared_ptr<JitSource>& source, JitQuery query) {
    return threads_.call(CallTarget::object(source.get()),
                         [source, query = std::move(query)] {
                             source->refresh(query);
                             return true;
                         })
               ? std::optional(source->take_update())
               : std::nullopt;
}

}  // namespace op
