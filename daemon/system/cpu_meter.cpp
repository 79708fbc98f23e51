#include "daemon/system/cpu_meter.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <array>

namespace op {

std::optional<CpuTime> parse_machine_cpu_time(std::string_view proc_stat, Nanoseconds tick) {
    if (take_word(proc_stat) != "cpu") {
        return std::nullopt;
    }
    std::array<std::uint64_t, 7> ticks{};
    for (std::uint64_t& field : ticks) {
        field = parse_number(take_word(proc_stat)).value_or(0);
    }
    const auto [user, nice, system, idle, iowait, irq, softirq] = ticks;
    return CpuTime{(user + nice) * tick, (system + irq + softirq) * tick};
}

std::optional<CpuTime> parse_cgroup_cpu_time(std::string_view cpu_stat) {
    std::optional<CpuTime> time;
    for (std::string_view line : split(cpu_stat, '\n')) {
        const std::string_view key = take_word(line);
        const Nanoseconds value = parse_number(take_word(line)).value_or(0) * microsecond;
        if (key == "user_usec") {
            time = CpuTime{value, 0};
        } else if (key == "system_usec" && time) {
            time->system = value;
        }
    }
    return time;
}

std::optional<CpuTime> read_cpu_time(const Target& target) {
    if (target.scope == Scope::cgroup) {
        return parse_cgroup_cpu_time(read_file(descriptor_path(target.cgroup_fd) + "/cpu.stat").value_or(""));
    }
    return parse_machine_cpu_time(read_at(open_regular_file("/proc/stat").get(), 0, 256), clock_tick());
}

}  // namespace op
