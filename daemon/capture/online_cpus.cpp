#include "daemon/capture/online_cpus.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <numeric>

namespace op {

std::vector<int> parse_cpu_list(std::string_view list) {
    std::vector<int> cpus;
    for (const std::string_view range : split(trim(list), ',')) {
        const std::size_t dash = range.find('-');
        const std::optional<std::uint64_t> first = parse_number(range.substr(0, dash));
        const std::optional<std::uint64_t> last = parse_number(range.substr(dash + 1));
        if (!first || !last || *last > UINT16_MAX) {
            return {};
        }
        for (std::uint64_t cpu = *first; cpu <= *last; ++cpu) {
            cpus.push_back(static_cast<int>(cpu));
        }
    }
    return cpus;
}

std::vector<int> online_cpus() {
    std::vector<int> cpus = parse_cpu_list(read_file("/sys/devices/system/cpu/online").value_or(""));
    if (cpus.empty()) {  // /sys is not mounted.
        cpus.resize(static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN)));
        std::iota(cpus.begin(), cpus.end(), 0);
    }
    return cpus;
}

std::uint64_t cpu_incarnation(int cpu) {
    // The kernel makes this folder anew each time, and never reuses its inode number.
    struct stat status{};
    stat(fmt::format("/sys/devices/system/cpu/cpu{}/topology", cpu).c_str(), &status);
    return status.st_ino;
}

}  // namespace op
