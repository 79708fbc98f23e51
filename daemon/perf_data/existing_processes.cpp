#include "daemon/perf_data/existing_processes.h"

#include "libop/base/text.h"

namespace op {
namespace {

/// Perf does not say which mapping is the program. It need not be the lowest, nor have the task's name.
std::string likely_executable(const std::vector<CodeMapped>& mappings, const std::string& comm) {
    std::string first;
    for (const CodeMapped& mapped : mappings) {
        const std::string_view name = base_name(mapped.path);
        const bool is_library = name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
        if (!mapped.path.starts_with('/') || mapped.path.starts_with("//") || is_library) {
            continue;
        }
        if (name.starts_with(comm)) {
            return plain_path(mapped.path);
        }
        first = first.empty() ? plain_path(mapped.path) : first;
    }
    return first;
}

}  // namespace

void ExistingProcesses::add(const TaskCreated& created) {
    if (created.task.pid == created.task.tid) {
        processes_[created.task.pid].parent_pid = created.creator.pid;
    }
}

void ExistingProcesses::add(const TaskRenamed& renamed) {
    processes_[renamed.task.pid].names[renamed.task.tid] = renamed.comm;
}

void ExistingProcesses::add(const CodeMapped& mapped) {
    processes_[mapped.task.pid].mappings.push_back(mapped);
}

std::vector<std::uint32_t> ExistingProcesses::pids() const {
    std::vector<std::uint32_t> pids;
    for (const auto& [pid, process] : processes_) {
        if (pid != 0 && pid != TaskRef::reaped) {
            pids.push_back(pid);
        }
    }
    return pids;
}

std::optional<ProcessSnapshot> ExistingProcesses::take(std::uint32_t pid) {
    auto entry = processes_.extract(pid);
    if (!entry) {
        return std::nullopt;
    }
    constexpr std::uint32_t kthreadd = 2;
    Process& process = entry.mapped();
    const std::string& comm = process.names.try_emplace(pid, ":" + std::to_string(pid)).first->second;
    ProcessSnapshot snapshot{
        .pid = pid,
        .parent_pid = process.parent_pid != pid ? process.parent_pid : 0,
        .kernel_thread = process.mappings.empty() && (comm == "kthreadd" || process.parent_pid == kthreadd),
        .executable = likely_executable(process.mappings, comm),
        .threads = {{pid, comm}},
        .mappings = std::move(process.mappings)};
    for (const auto& [tid, name] : process.names) {
        if (tid != pid && tid != 0) {
            snapshot.threads.push_back({tid, name});
        }
    }
    return snapshot;
}

}  // namespace op
