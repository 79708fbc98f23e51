#include "libop/symbols/kallsyms.h"

#include "libop/base/text.h"
#include "libop/symbols/shared_code.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

namespace op {
namespace {

struct Line {
    std::uint64_t address = 0;
    std::string_view name;
    std::string_view module;
    char type = 0;

    [[nodiscard]] bool is_code() const { return type == 'T' || type == 't' || type == 'W' || type == 'w'; }

    [[nodiscard]] bool is_section_marker() const {
        return name == "_text" || name == "_stext" || name == "_sinittext" || name.ends_with("_text_start") ||
               name.ends_with("_text_end") || name.ends_with("_text_begin") || name.starts_with("__start_") ||
               name.starts_with("__stop_") || name.starts_with("__end_") || name.starts_with('$');
    }

    [[nodiscard]] bool is_wrapper_name() const {
        return name.starts_with("__ia32_") || name.starts_with("__do_sys_") || name.starts_with("__pi_") ||
               name == "init_module" || name == "cleanup_module";
    }
};

/// Ranks the names at one address. The lowest is the one that people know.
auto name_rank(const Line& line) {
    return std::tuple(!line.is_code(), line.is_section_marker(), line.is_wrapper_name(), line.type != 'T',
                      line.name.find_first_not_of('_'), line.name);
}

/// The names in `others` that are functions folded into `best`. gcc folds only static functions there.
std::vector<std::string> folded_into(const Line& best, std::span<const Line> others) {
    std::vector<std::string> names;
    for (const Line& line : others) {
        if (line.type == 't' && best.type != 'W' && !line.is_section_marker() && !line.is_wrapper_name() &&
            !line.name.starts_with("__se_") && !is_internal_name_of(line.name, best.name)) {
            names.emplace_back(line.name);
        }
    }
    return names;
}

/// A line with only its address parsed. It is kept small, as there are hundreds of thousands.
struct UnparsedLine {
    std::uint64_t address = 0;
    std::string_view rest;

    [[nodiscard]] Line parse() const {
        std::string_view text = rest;
        const char type = take_word(text).front();
        const std::string_view name = take_word(text);
        const std::string_view module = take_word(text);
        return {address, name, module.size() > 2 ? module.substr(1, module.size() - 2) : "", type};
    }
};

/// Sorted by address.
std::vector<UnparsedLine> list_lines(std::string_view kallsyms) {
    constexpr std::size_t short_line = 32;
    std::vector<UnparsedLine> lines;
    lines.reserve(kallsyms.size() / short_line);
    while (!kallsyms.empty()) {
        std::string_view text = kallsyms.substr(0, kallsyms.find('\n'));
        kallsyms.remove_prefix(std::min(text.size() + 1, kallsyms.size()));
        const UnparsedLine line{parse_number(take_word(text), 16).value_or(0), text};
        take_word(text);
        if (line.address != 0 && !take_word(text).empty()) {
            lines.push_back(line);
        }
    }
    // The core kernel's lines come first and are already sorted.
    const auto others = std::ranges::is_sorted_until(lines, {}, &UnparsedLine::address);
    std::ranges::stable_sort(others, lines.end(), {}, &UnparsedLine::address);
    std::ranges::inplace_merge(lines, others, {}, &UnparsedLine::address);
    return lines;
}

/// An upper bound on each module's addresses.
std::map<std::string_view, std::uint64_t> parse_module_ends(std::string_view modules) {
    std::map<std::string_view, std::uint64_t> ends;
    for (const std::string_view line : split(modules, '\n')) {
        if (const std::vector<std::string_view> fields = split(line, ' '); fields.size() > 5) {
            ends[fields[0]] = parse_number(fields[5], 16).value_or(0) + parse_number(fields[1]).value_or(0);
        }
    }
    return ends;
}

/// Where a symbol ends. `next` is the first symbol at a higher address, if any. Returns the symbol's own
/// address if its end is unknown.
std::uint64_t end_of(const Line& line, const Line* next,
                     const std::map<std::string_view, std::uint64_t>& module_ends) {
    const bool same_unit = next != nullptr && next->module == line.module;
    if (line.module.empty()) {
        return same_unit ? next->address : line.address;
    }
    const auto module_end = module_ends.find(line.module);
    if (module_end == module_ends.end() || module_end->second <= line.address) {
        return line.address;
    }
    if (same_unit && next->address <= module_end->second) {
        return next->address;
    }
    // A module's size includes its data, which may be elsewhere. Only the rest of this page is certain.
    constexpr std::uint64_t page_mask = 0xfff;
    return std::min((line.address | page_mask) + 1, next != nullptr ? next->address : UINT64_MAX);
}

void add_function(KernelUnit& unit, const Line& line, std::span<const Line> others, RuntimeAddress end) {
    const RuntimeAddress start{line.address};
    if (unit.symbols.empty()) {
        unit.module = line.module;
        unit.base = start;
    }
    if (unit.ranges.empty() || unit.ranges.back().end != start) {
        unit.ranges.push_back({start, end});
    }
    unit.ranges.back().end = end;
    // Each CPU's idle task starts in *_startup_64 on x86, and in *ary_switched on arm64.
    if (line.name.starts_with("ret_from_fork") || line.name.find("_startup_64") != std::string_view::npos ||
        line.name.ends_with("ary_switched")) {
        unit.task_starts.push_back({start, end});
    }
    unit.symbols.push_back(
        {ElfAddress{start - unit.base}, end - start, std::string(line.name), folded_into(line, others)});
}

}  // namespace

std::vector<KernelUnit> parse_kallsyms(std::string_view kallsyms, std::string_view modules) {
    const std::vector<UnparsedLine> lines = list_lines(kallsyms);
    const auto module_ends = parse_module_ends(modules);
    std::map<std::string_view, KernelUnit> by_module;
    by_module[""].symbols.reserve(lines.size());
    KernelRange traps;
    bool past_kernel_code = false;
    std::optional<Line> best;  // The best name so far at the current address.
    std::vector<Line> others;
    const auto add_best = [&](const Line* next) {
        if (best && best->is_code() && !(past_kernel_code && best->module.empty())) {
            if (const std::uint64_t end = end_of(*best, next, module_ends); end > best->address) {
                add_function(by_module[best->module], *best, others, RuntimeAddress{end});
            }
        }
    };
    for (const UnparsedLine& text : lines) {
        const Line line = text.parse();
        if (!best || line.address != best->address) {
            add_best(&line);
            best = line;
            others.clear();
        } else {
            others.push_back(name_rank(line) < name_rank(*best) ? std::exchange(*best, line) : line);
        }
        // Boot code lies after _etext. Its memory has been freed, so its names are stale.
        past_kernel_code |= line.name == "_etext";
        traps.start.value = line.name == "__entry_text_start" ? line.address : traps.start.value;
        traps.end.value = line.name == "__entry_text_end" ? line.address : traps.end.value;
    }
    add_best(nullptr);
    by_module[""].traps = traps;
    std::erase_if(by_module, [](const auto& entry) { return entry.second.symbols.empty(); });
    std::vector<KernelUnit> units;
    units.reserve(by_module.size());
    for (auto& [name, unit] : by_module) {
        units.push_back(std::move(unit));
    }
    return units;
}

}  // namespace op
