#include "daemon/pipeline/command_line_reader.h"

#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"
#include "module/opkin_records.h"

#include <fmt/format.h>

namespace op {

std::string read_command_line(std::uint32_t pid) {
    if (!proc_shows_our_pids()) {
        return {};
    }
    std::string text =
        read_at(open_regular_file(fmt::format("/proc/{}/cmdline", pid)).get(), 0, OPKIN_MAX_ARGUMENTS);
    // If a program has written over the end of its arguments, the kernel reads on into its environment.
    const std::optional<TaskStat> stat = read_process_stat(pid);
    text.resize(std::min(text.size(), stat ? stat->arguments_size : 0));
    return text;
}

void CommandLineReader::want(ExecBegan& exec) {
    exec.command_line = std::make_shared<LateCommandLine>();
    wanted_.emplace_back(exec.pid, exec.command_line);
}

void CommandLineReader::try_reading() {
    std::erase_if(wanted_, [](const auto& entry) {
        const std::shared_ptr<LateCommandLine> result = entry.second.lock();
        if (result) {
            result->text = read_command_line(entry.first);
            result->read_at = record_clock_now();
        }
        return !result || !result->text.empty();
    });
}

}  // namespace op
