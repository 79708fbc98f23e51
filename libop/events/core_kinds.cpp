#include "libop/events/core_kinds.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/files/directory.h"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <algorithm>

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

std::vector<CoreKind> read_core_kinds(std::string_view dir) {
    const std::string path(dir);
    if (access(path.c_str(), R_OK) != 0) {
        return {};
    }
    std::vector<CoreKind> kinds;
    for (const std::string& name : Directory::open(path).list()) {
        // Only core PMUs have `cpus`. Uncore PMUs have `cpumask`.
        if (const std::optional<std::string> cpus = read_file(fmt::format("{}/{}/cpus", dir, name))) {
            const std::string type = read_file(fmt::format("{}/{}/type", dir, name)).value_or("");
            if (const std::optional<std::uint64_t> number = parse_number(trim(type))) {
                kinds.push_back({name, static_cast<std::uint32_t>(*number), parse_cpu_list(*cpus)});
            }
        }
    }
    std::ranges::sort(kinds, {}, &CoreKind::perf_type);
    return kinds.size() > 1 ? kinds : std::vector<CoreKind>{};
}

std::vector<CoreKind> kinds_in_use(std::vector<CoreKind> kinds) {
    std::erase_if(kinds, [](const CoreKind& kind) { return kind.cpus.empty(); });
    return kinds.size() > 1 ? kinds : std::vector<CoreKind>{};
}

std::vector<PerfCode> codes_for_kinds(const PerfCode& code, std::span<const CoreKind> kinds) {
    if (kinds.empty() || code.type == PERF_TYPE_SOFTWARE) {
        return {code};
    }
    std::vector<PerfCode> codes;
    for (const CoreKind& kind : kinds) {
        PerfCode& own = codes.emplace_back(code);
        own.kind = kind.name;
        if (code.type == PERF_TYPE_RAW) {
            own.type = kind.perf_type;
        } else {
            own.config |= std::uint64_t{kind.perf_type} << PERF_PMU_TYPE_SHIFT;
        }
    }
    return codes;
}

const PerfCode* code_on_cpu(std::span<const PerfCode> codes, int cpu, std::span<const CoreKind> kinds) {
    const auto kind = std::ranges::find_if(
        kinds, [cpu](const CoreKind& each) { return std::ranges::count(each.cpus, cpu) != 0; });
    const auto code = std::ranges::find_if(codes, [&](const PerfCode& each) {
        return each.kind.empty() || (kind != kinds.end() && each.kind == kind->name);
    });
    return code == codes.end() ? nullptr : &*code;
}

}  // namespace op
