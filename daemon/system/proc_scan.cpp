#include "daemon/system/proc_scan.h"

#include "daemon/system/cgroup_tree.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <boost/filesystem/directory.hpp>
#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <map>
#include <set>

namespace op {
namespace {

std::pair<std::uint64_t, std::uint64_t> hex_pair(std::string_view text, char separator) {
    const std::size_t middle = text.find(separator);
    return {parse_number(text.substr(0, middle), 16).value_or(0),
            parse_number(text.substr(middle + 1), 16).value_or(0)};
}

/// The newline is the one character that /proc/PID/maps escapes.
std::string unescape_path(std::string_view text) {
    std::string path(text.substr(std::min(text.find_first_not_of(' '), text.size())));
    for (std::size_t at = 0; (at = path.find("\\012", at)) != std::string::npos;) {
        path.replace(at, 4, "\n");
    }
    return path;
}

/// The mapping, and whether it is executable.
std::pair<CodeMapped, bool> parse_maps_line(std::string_view line, TaskRef task) {
    const auto [start, end] = hex_pair(take_word(line), '-');
    const bool is_code = take_word(line).find('x') != std::string_view::npos;
    CodeMapped mapped{task, {start}, {end}, {parse_number(take_word(line), 16).value_or(0)}};
    const auto [major_number, minor_number] = hex_pair(take_word(line), ':');
    mapped.device = makedev(static_cast<unsigned>(major_number), static_cast<unsigned>(minor_number));
    mapped.inode = parse_number(take_word(line)).value_or(0);
    mapped.path = unescape_path(line);
    return {std::move(mapped), is_code};
}

void add_mappings(ProcessSnapshot& process, std::uint32_t tid) {
    const std::string directory = fmt::format("/proc/{}", tid);
    process.executable = plain_path(read_link(directory + "/exe").value_or(""));
    process.has_our_view = shares_our_mounts(tid) && read_link(directory + "/root") == "/";
    process.mappings = parse_maps(read_file(directory + "/maps").value_or(""), {process.pid, tid});
    process.time = record_clock_now();
}

}  // namespace

std::vector<std::uint32_t> numbered_entries(const std::string& directory) {
    std::vector<std::uint32_t> numbers;
    boost::system::error_code error;
    for (boost::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
        if (const std::optional<std::uint64_t> number = parse_number(entry->path().filename().string())) {
            numbers.push_back(static_cast<std::uint32_t>(*number));
        }
    }
    return numbers;
}

bool proc_shows_our_pids() {
    static const bool ours = [] {
        // NSpid lists our pid in each namespace from that of /proc down to our own.
        const std::string status = read_file("/proc/self/status").value_or("");
        return status.find(fmt::format("\nNSpid:\t{}\n", getpid())) != std::string::npos ||
               (status.find("\nNSpid:") == std::string::npos && !status.empty());
    }();
    return ours;
}

std::vector<std::uint32_t> list_processes() {
    return numbered_entries("/proc");
}

std::vector<std::uint32_t> list_threads(std::uint32_t pid) {
    return numbered_entries(fmt::format("/proc/{}/task", pid));
}

std::vector<std::uint32_t> list_threads(const std::vector<std::uint32_t>& pids) {
    if (!proc_shows_our_pids()) {
        return pids;
    }
    std::vector<std::uint32_t> tids;
    for (const std::uint32_t pid : pids) {
        std::ranges::move(list_threads(pid), std::back_inserter(tids));
    }
    return tids;
}

std::vector<TaskRef> list_tasks() {
    std::vector<TaskRef> tasks;
    for (const std::uint32_t pid : proc_shows_our_pids() ? list_processes() : std::vector<std::uint32_t>{}) {
        for (const std::uint32_t tid : list_threads(pid)) {
            tasks.push_back({pid, tid});
        }
    }
    return tasks;
}

std::optional<TaskStat> parse_task_stat(std::string_view stat) {
    // The name may hold spaces and brackets itself.
    const std::size_t open = stat.find('(');
    const std::size_t close = stat.rfind(") ");
    if (open == std::string_view::npos || close == std::string_view::npos || close < open) {
        return std::nullopt;
    }
    const std::vector<std::string_view> fields = split(stat.substr(close + 2), ' ');
    if (fields.size() < 20) {
        return std::nullopt;
    }
    constexpr std::uint64_t pf_kthread = 0x00200000;
    const auto number = [&](std::size_t index) {
        return index < fields.size() ? parse_number(fields[index]).value_or(0) : 0;
    };
    return TaskStat{
        .comm = std::string(stat.substr(open + 1, close - open - 1)),
        .exited = fields[0] == "Z" || fields[0] == "X",
        .runnable = fields[0] == "R",
        .kernel_thread = (number(6) & pf_kthread) != 0,
        .parent_pid = static_cast<std::uint32_t>(number(1)),
        .start_ticks = number(19),
        .user_ticks = number(11) + number(13),
        .system_ticks = number(12) + number(14),
        .arguments_size = number(46) - std::min(number(45), number(46)),
        .end_code = number(24),
        .start_stack = number(25),
    };
}

std::optional<TaskStat> read_task_stat(TaskRef task) {
    return parse_task_stat(read_file(fmt::format("/proc/{}/task/{}/stat", task.pid, task.tid)).value_or(""));
}

std::optional<TaskStat> read_process_stat(std::uint32_t pid) {
    return proc_shows_our_pids() ? parse_task_stat(read_file(fmt::format("/proc/{}/stat", pid)).value_or(""))
                                 : std::nullopt;
}

bool is_runnable(std::uint32_t pid) {
    const auto wants_cpu = [pid](std::uint32_t tid) {
        return read_task_stat({pid, tid}).value_or(TaskStat{}).runnable;
    };
    return proc_shows_our_pids() && std::ranges::any_of(list_threads(pid), wants_cpu);
}

std::vector<std::uint32_t> with_descendants(std::vector<std::uint32_t> pids) {
    std::set<std::uint32_t> left_out(pids.begin(), pids.end());
    left_out.insert(static_cast<std::uint32_t>(getpid()));
    std::map<std::uint32_t, std::vector<std::uint32_t>> children;
    for (const std::uint32_t pid : list_processes()) {
        if (const std::optional<TaskStat> stat = read_process_stat(pid); stat && !left_out.contains(pid)) {
            children[stat->parent_pid].push_back(pid);
        }
    }
    for (std::size_t next = 0; next < pids.size(); ++next) {
        std::ranges::copy(children[pids[next]], std::back_inserter(pids));
    }
    return pids;
}

std::vector<CodeMapped> parse_maps(std::string_view maps, TaskRef task) {
    std::vector<CodeMapped> mappings;
    CodeMapped previous;
    for (const std::string_view line : split(maps, '\n')) {
        auto [mapped, is_code] = parse_maps_line(line, task);
        if (is_code && mapped.inode == 0 && mapped.path.empty() && previous.inode != 0 &&
            previous.end == mapped.start) {
            CodeMapped& beneath = mappings.emplace_back(previous);
            beneath.offset = previous.offset + (previous.end - previous.start);
            beneath.start = mapped.start;
            beneath.end = mapped.end;
        }
        if (is_code) {
            mappings.push_back(mapped);
        }
        previous = std::move(mapped);
    }
    return mappings;
}

std::optional<CodeMapped> find_in_maps(std::string_view maps, RuntimeAddress start) {
    const std::string prefix = fmt::format("{:08x}-", start.value);
    for (const std::string_view line : split(maps, '\n')) {
        if (line.starts_with(prefix)) {
            return parse_maps_line(line, {}).first;
        }
    }
    return std::nullopt;
}

std::optional<ProcessSnapshot> read_process(std::uint32_t pid) {
    if (!proc_shows_our_pids()) {
        return std::nullopt;
    }
    ProcessSnapshot process{.pid = pid};
    for (const std::uint32_t tid : list_threads(pid)) {
        const std::string directory = fmt::format("/proc/{}/task/{}", pid, tid);
        const std::optional<TaskStat> stat = read_task_stat({pid, tid});
        if (stat && tid == pid) {
            process.parent_pid = stat->parent_pid;
            process.kernel_thread = stat->kernel_thread;
        }
        if (stat && (tid == pid || !stat->exited)) {
            process.threads.push_back(
                {tid, stat->comm, cgroup_of_task(directory), stat->start_ticks * clock_tick(), stat->exited});
        }
    }
    // A leader that has exited shows no mappings, so ask a thread that lives.
    const auto live = std::ranges::find(process.threads, false, &ThreadSnapshot::exited);
    if (live == process.threads.end() || process.threads.front().tid != pid) {
        return std::nullopt;
    }
    add_mappings(process, live->tid);
    return process;
}

ProcessSnapshot read_process_mappings(TaskRef task) {
    ProcessSnapshot process{.pid = task.pid};
    // The thread may have ended, and its tid may be another process's by now.
    const bool has_thread = access(fmt::format("/proc/{}/task/{}", task.pid, task.tid).c_str(), F_OK) == 0;
    if (proc_shows_our_pids()) {
        add_mappings(process, has_thread ? task.tid : task.pid);
    }
    return process;
}

bool shares_our_mounts(std::uint32_t tid) {
    const std::optional<std::string> ours = read_link("/proc/self/ns/mnt");
    return ours && read_link(fmt::format("/proc/{}/ns/mnt", tid)) == ours;
}

std::optional<std::uint64_t> read_proc_field(const std::string& path, std::string_view key, int base) {
    const std::string text = read_file(path).value_or("");
    for (std::string_view line : split(text, '\n')) {
        if (take_word(line) == key) {
            return parse_number(take_word(line), base);
        }
    }
    return std::nullopt;
}

std::optional<std::uint64_t> read_blocked_signals(std::uint32_t tid) {
    return read_proc_field(fmt::format("/proc/{}/status", tid), "SigBlk:", 16);
}

std::string plain_path(std::string_view path) {
    constexpr std::string_view mark = " (deleted)";
    return std::string(path.ends_with(mark) ? path.substr(0, path.size() - mark.size()) : path);
}

}  // namespace op
