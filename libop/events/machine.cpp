#include "libop/events/machine.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/files/directory.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <array>
#include <charconv>

namespace op {
namespace {

/// Spins in user space, where even an unprivileged counter counts. Returns the CPU time spent.
Nanoseconds spin(Nanoseconds length) {
    const Nanoseconds start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    Nanoseconds now = start;
    while (now < start + length) {
        for (int i = 0; i < 100000; ++i) {
            asm volatile("");
        }
        now = read_clock(CLOCK_THREAD_CPUTIME_ID);
    }
    return now - start;
}

/// Opens a counter for this thread's user-space code.
UniqueFd open_own_counter(const PerfCode& code, CounterUse use, bool enabled) {
    perf_event_attr attributes{.sample_period = use == CounterUse::sampling ? 1U << 30U : 0};
    select_event(attributes, code);
    attributes.exclude_kernel = 1;
    attributes.exclude_guest = 1;  // Some PMUs insist on it.
    attributes.disabled = enabled ? 0 : 1;
    return open_perf_event(attributes, 0, -1);
}

bool is_forbidden(int error_number) {
    return error_number == EACCES || error_number == EPERM;
}

std::uint64_t measure_cycles_per_second(const PmuCapabilities& machine, CounterUse use) {
    std::vector<UniqueFd> counters;
    for (const PerfCode& code :
         codes_for_kinds({PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES}, machine.kinds)) {
        if (UniqueFd counter = open_own_counter(code, use, true)) {
            counters.push_back(std::move(counter));
        } else if (is_forbidden(errno)) {
            // We may not measure, so trust sysfs. The user then gets an error about permissions, and not
            // about a missing PMU.
            const auto has = [](const char* name) {
                return access(fmt::format("{}/{}", event_sources_dir, name).c_str(), F_OK) == 0;
            };
            const bool has_pmu =
                !machine.kinds.empty() || has("cpu") || has("cpu_core") || has("armv8_pmuv3_0");
            return has_pmu ? std::max(machine.cpu_khz * 1000, second) : 0;
        }
    }
    // Take the best of a few rounds, as a hypervisor may preempt us or be slow to start the counter.
    std::uint64_t best = 0;
    for (int round = 0; !counters.empty() && round < 4; ++round) {
        const std::uint64_t before = sum_of_counts(counters);
        const Nanoseconds elapsed = spin(millisecond);
        best = std::max(best, (sum_of_counts(counters) - before) * second / elapsed);
    }
    constexpr std::uint64_t min_credible_rate = 50'000'000;
    // The clock may be far below its top rate for now, and a period must not give too many samples there.
    return best >= min_credible_rate ? std::max(best, 1000 * std::max(machine.cpu_khz, top_cpu_khz())) : 0;
}

bool may_open_event(int pid, int cpu, unsigned long flags = 0) {
    return static_cast<bool>(
        open_perf_event({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}, pid, cpu, flags));
}

}  // namespace

bool may_count_user_space() {
    return static_cast<bool>(
        open_own_counter({PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY}, CounterUse::counting, false));
}

bool may_sample_kernel() {
    return may_open_event(0, -1);
}

bool may_sample_cpus() {
    return may_open_event(-1, std::max(sched_getcpu(), 0));
}

bool may_sample_cgroup(int cgroup_fd) {
    return may_open_event(cgroup_fd, std::max(sched_getcpu(), 0), PERF_FLAG_PID_CGROUP);
}

UniqueFd open_perf_event(perf_event_attr attributes, int pid, int cpu, unsigned long flags) {
    attributes.size = sizeof attributes;
    return UniqueFd{static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC))};
}

std::uint64_t sum_of_counts(const std::vector<UniqueFd>& counters) {
    std::uint64_t sum = 0;
    for (const UniqueFd& counter : counters) {
        std::uint64_t count = 0;
        sum += read(counter.get(), &count, sizeof count) == sizeof count ? count : 0;
    }
    return sum;
}

void select_event(perf_event_attr& attributes, const PerfCode& code) {
    attributes.type = code.type;
    attributes.config = code.config;
    attributes.config1 = code.config1;
}

void raise_open_file_limit() {
    rlimit files{};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

std::optional<std::int64_t> kernel_setting(std::string_view name) {
    const std::string text = read_file(fmt::format("/proc/sys/kernel/{}", name)).value_or("");
    std::int64_t value = 0;
    const bool parsed = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{};
    return parsed ? std::optional(value) : std::nullopt;
}

bool has_capability(unsigned capability) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    return syscall(SYS_capget, &header, sets.data()) == 0 &&
           (sets.at(capability / 32).effective & (1U << (capability % 32))) != 0;
}

CpuDescription describe_cpu() {
    CpuDescription cpu;
    const UniqueFd file = open_regular_file("/proc/cpuinfo");
    const std::string text = read_at(file.get(), 0, 2048);  // The first CPU is enough. Reading all is slow.
    for (const std::string_view line : split(text, '\n')) {
        const std::string_view key = trim(line.substr(0, line.find(':')));
        const std::string_view value = trim(line.substr(line.find(':') + 1));
        if (key == "model name") {
            cpu.model = value;
        } else if (key == "vendor_id") {
            cpu.is_amd = value == "AuthenticAMD" || value == "HygonGenuine";
        } else if (key == "CPU implementer") {  // arm64 has only numbers.
            cpu.model = fmt::format("Arm implementer {}", value);
        } else if (key == "CPU part") {
            cpu.model += fmt::format(", part {}", value);
            cpu.khz = top_cpu_khz();
            break;
        } else if (key == "cpu MHz") {
            double mhz = 0;
            std::from_chars(value.begin(), value.end(), mhz);
            cpu.khz = static_cast<std::uint64_t>(mhz * 1000);
            break;
        }
    }
    return cpu;
}

std::uint64_t top_cpu_khz(const std::string& policies) {
    std::uint64_t top = 0;
    for (const std::string& name : access(policies.c_str(), R_OK) == 0 ? Directory::open(policies).list()
                                                                       : std::vector<std::string>{}) {
        const std::string text =
            read_file(fmt::format("{}/{}/cpuinfo_max_freq", policies, name)).value_or("");
        top = std::max(top, parse_number(trim(text)).value_or(0));
    }
    return top;
}

bool pmu_seems_nmi() {
#ifdef __aarch64__
    utsname system{};
    uname(&system);
    const auto has = [](const std::string& file, std::string_view text) {
        return read_file(file).value_or("").find(text) != std::string::npos;
    };
    return has("/proc/cmdline", "irqchip.gicv3_pseudo_nmi=1") &&
           has(fmt::format("/boot/config-{}", system.release), "CONFIG_ARM64_PSEUDO_NMI=y");
#else
    return true;
#endif
}

bool is_under_hypervisor() {
    return read_at(open_regular_file("/proc/cpuinfo").get(), 0, 4096).find(" hypervisor ") !=
           std::string::npos;
}

PmuCapabilities probe_counters(CounterUse use) {
    const CpuDescription cpu = describe_cpu();
    PmuCapabilities abilities{
        .cpu_khz = cpu.khz, .kinds = kinds_in_use(read_core_kinds()), .is_amd = cpu.is_amd};
    abilities.cycles_per_second = measure_cycles_per_second(abilities, use);
    abilities.knows = [use](const PerfCode& code) {
        // Other errors are not about the event, and are reported when it is opened for use.
        return open_own_counter(code, use, false) ||
               (errno != ENOENT && errno != EINVAL && errno != EOPNOTSUPP);
    };
    if (const auto rate = kernel_setting("perf_event_max_sample_rate"); rate && *rate > 0) {
        abilities.max_sample_rate = static_cast<std::uint64_t>(*rate);
    }
    return abilities;
}

}  // namespace op
