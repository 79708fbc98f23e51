#include "daemon/system/online_cpus.h"

#include "libop/base/file_io.h"
#include "libop/events/core_kinds.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <numeric>

namespace op {

std::vector<int> online_cpus() {
    std::vector<int> cpus = parse_cpu_list(read_file("/sys/devices/system/cpu/online").value_or(""));
    if (cpus.empty()) {  // /sys is not mounted.
        cpus.resize(static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN)));
        std::iota(cpus.begin(), cpus.end(), 0);
    }
    return cpus;
}

std::vector<int> present_cpus() {
    const std::vector<int> cpus = parse_cpu_list(read_file("/sys/devices/system/cpu/present").value_or(""));
    return cpus.empty() ? online_cpus() : cpus;
}

std::uint64_t cpu_incarnation(int cpu) {
    // The kernel makes this directory anew each time, and never reuses its inode number.
    struct stat status{};
    stat(fmt::format("/sys/devices/system/cpu/cpu{}/topology", cpu).c_str(), &status);
    return status.st_ino;
}

}  // namespace op
