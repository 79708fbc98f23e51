#include "daemon/perf_data/resource_guard.h"

#include "libop/base/error.h"
#include "libop/base/quantity.h"

#include <fmt/format.h>
#include <sys/resource.h>

namespace op {

ResourceGuard::Usage ResourceGuard::Usage::now() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return {static_cast<std::uint64_t>(usage.ru_maxrss) * 1024, read_clock(CLOCK_THREAD_CPUTIME_ID)};
}

ResourceGuard::ResourceGuard(const PerfFile& file)
    : name_(file.name), allowed_{768 * mebibyte + 16 * file.size, 20 * second * (1 + file.size / mebibyte)} {}

void ResourceGuard::check() const {
    const Usage used = Usage::now();
    const std::string cure = "It is probably damaged. If not, record fewer processes, or for less time.";
    if (used.peak_memory - start_.peak_memory > allowed_.peak_memory) {
        throw Error(fmt::format("{} takes over {} MiB of memory to import, which is the limit for its size",
                                name_, allowed_.peak_memory / mebibyte),
                    cure);
    }
    if (used.cpu_time - start_.cpu_time > allowed_.cpu_time) {
        throw Error(fmt::format("{} takes over {} seconds to import, which is the limit for its size", name_,
                                allowed_.cpu_time / second),
                    cure);
    }
}

}  // namespace op
