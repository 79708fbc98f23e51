#include "daemon/count/count_run.h"
#include "daemon/process/child_process.h"
#include "libop/base/text.h"
#include "libop/cli/command_line.h"
#include "libop/events/core_kinds.h"
#include "libop/events/event_spec.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

namespace op {
namespace {

using Numbers = std::set<std::uint32_t>;

/// An empty list gives one empty item, which the caller then refuses.
Arguments items_of(const std::string& list) {
    const Arguments items = split_list(list);
    return items.empty() ? Arguments{""} : items;
}

std::function<void(const std::string&)> add_ids(Numbers& ids, std::string_view option) {
    return [&ids, option](const std::string& list) {
        for (const std::string& id : items_of(list)) {
            ids.insert(static_cast<std::uint32_t>(number_argument(option, id, 1, INT32_MAX)));
        }
    };
}

void add_cpus(Numbers& cpus, const std::string& list) {
    for (const std::string& range : items_of(list)) {
        const std::vector<int> more = parse_cpu_list(range);
        if (more.empty()) {
            throw invalid_value("--cpu-list", list, "Give CPU numbers and rising ranges, as in 2,4-7.");
        }
        cpus.insert(more.begin(), more.end());
    }
}

void set_interval(CountOptions& options, const std::string& value) {
    constexpr std::uint64_t step = 100;
    const std::size_t colon = value.find(':');
    const std::uint64_t asked = number_argument("--time-interval", value.substr(0, colon), 1, INT32_MAX);
    const std::uint64_t length = std::max(step, (asked + step / 2) / step * step);
    if (length != asked) {
        notice(fmt::format("intervals come in steps of {} ms, so each will be {} ms", step, length));
    }
    options.interval = length * millisecond;
    options.rounds = colon == std::string::npos
                         ? 0
                         : number_argument("the number of intervals", value.substr(colon + 1), 1, INT32_MAX);
}

int ocount(const Arguments& arguments) {
    CountOptions options;
    Numbers pids;
    Numbers tids;
    Numbers cpus;
    bool system_wide = false;
    bool by_thread = false;
    bool by_cpu = false;
    const auto add_events = [&options](const std::string& list) {
        for (const std::string& event : items_of(list)) {
            std::ignore = parse_counted_event_spec(event);
            options.events.push_back(event);
        }
    };
    const auto set_file = [&options](const std::string& path) {
        if (path.empty()) {
            throw Error("the name of the output file is empty", "Give one, or leave out --output-file.");
        }
        options.output_file = path;
    };
    const Command command{
        .synopsis =
            "[OPTION...] COMMAND [ARGUMENT...]\n"
            "       ocount [OPTION...] -p PID,... | -r TID,... | -C CPU,... | -s",
        .summary = "Counts events for a command, processes, threads, CPUs or the whole machine.",
        .options =
            {
                {"events", 'e', "SPEC,...", "count these: name[:unitmask[:kernel[:user]]]", add_events},
                {"event", 0, "SPEC,...", "", add_events},
                {"process-list", 'p', "PID,...", "running processes, and all that they start",
                 add_ids(pids, "--process-list")},
                {"thread-list", 'r', "TID,...", "running threads, and only those",
                 add_ids(tids, "--thread-list")},
                {"cpu-list", 'C', "CPU,...", "all that runs on these CPUs, as in 2,4-7",
                 [&cpus](const std::string& list) { add_cpus(cpus, list); }},
                {"system-wide", 's', "", "all that runs on any CPU", set_flag(system_wide)},
                {"separate-thread", 't', "", "with -p or -r: counts for each thread", set_flag(by_thread)},
                {"separate-cpu", 'c', "", "with -s or -C: counts for each CPU", set_flag(by_cpu)},
                {"time-interval", 'i', "MS[:N]", "print each MS milliseconds' counts, and end after N",
                 [&options](const std::string& value) { set_interval(options, value); }},
                {"brief-format", 'b', "", "lines of [cpu or tid,]event,count,percent",
                 set_flag(options.brief)},
                {"output-file", 'f', "FILE", "write the counts there, not to standard output", set_file},
                {"verbose", 'V', "", "show each event's code and times on standard error",
                 set_flag(options.verbose)},
            },
        .examples = {"ocount ./program", "ocount -e cycles,instructions ./program",
                     "ocount -e page-faults -t -p 4100", "ocount -e context-switches -s -c -b -i 1000:10"},
        .options_end_at_operand = true,
        .manual =
            {{"COUNTS",
              "Without a command, ocount counts until SIGINT, or until the last of the tasks has ended. "
              "ophelp lists the events. With more events than counters, each is counted for a part of the "
              "time and scaled to the whole.\n\n"
              "On a terminal, and without --events or an option for the layout, ocount prints a summary: CPU "
              "time, "
              "context switches, migrations and page faults, and with a PMU, cycles, instructions and "
              "branches."},
             {"EXIT STATUS",
              "The command's: 128 plus the number of a signal that killed it, 127 if it was not found, and "
              "126 if it could not be run. Otherwise 0, or 1 after an error."}},
    };
    const std::optional<Arguments> operands = parse_command_line(command, arguments);
    if (!operands) {
        return 0;
    }
    const auto targets = std::ranges::count(
        std::array{!operands->empty(), !pids.empty(), !tids.empty(), !cpus.empty(), system_wide}, true);
    if (targets != 1) {
        throw Error(targets == 0 ? "there is nothing to count" : "more than one thing to count was given",
                    "Give one of: a command, --process-list, --thread-list, --cpu-list or --system-wide.");
    }
    if (by_thread && pids.empty() && tids.empty()) {
        throw Error("--separate-thread needs running tasks", "Use it with --process-list or --thread-list.");
    }
    if (by_cpu && cpus.empty() && !system_wide) {
        throw Error("--separate-cpu needs whole CPUs", "Use it with --system-wide or --cpu-list.");
    }
    reserve_standard_fds();
    options.separate = by_thread || by_cpu;
    options.summary = options.events.empty() && !options.separate && !options.brief &&
                      options.interval == 0 && options.output_file.empty() && isatty(STDOUT_FILENO) != 0;
    if (!operands->empty()) {
        return count_command(options, *operands);
    }
    if (!pids.empty()) {
        count_processes(options, {pids.begin(), pids.end()});
    } else if (!tids.empty()) {
        count_threads(options, {tids.begin(), tids.end()});
    } else {
        count_cpus(options, {cpus.begin(), cpus.end()});
    }
    return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
    return op::run_tool("ocount", argc, argv, op::ocount);
}
