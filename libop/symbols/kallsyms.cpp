#include "libop/symbols/kallsyms.h"

#include "libop/base/text.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace op {
namespace {

struct Line {
    std::uint64_t address = 0;
    std::string_view name;
    std::string_view module;
    char type = 0;

    [[nodiscard]] bool is_code() const {
        return std::string_view("TtWw").find(type) != std::string_view::npos;
    }

    [[nodiscard]] bool is_section_mark() const {
        return name == "_text" || name == "_stext" || name == "_sinittext" || name.ends_with("_text_start") ||
               name.ends_with("_text_end") || name.ends_with("_text_begin") || name.starts_with("__start_") ||
               name.starts_with("__stop_") || name.starts_with("__end_");
    }
};

/// Among the names of one address, the least is the one that people know.
auto obscurity(const Line& line) {
    const bool is_stand_in = line.name.starts_with("__ia32_") || line.name.starts_with("__do_sys_") ||
                             line.name.starts_with("__pi_") || line.name == "init_module" ||
                             line.name == "cleanup_module";
    return std::tuple(line.is_section_mark(), is_stand_in, line.type != 'T', line.name.find_first_not_of('_'),
                      line.name);
}

std::vector<Line> parse_lines(std::string_view kallsyms) {
    std::vector<Line> lines;
    for (std::string_view text : split(kallsyms, '\n')) {
        Line line{parse_number(take_word(text), 16).value_or(0)};
        const std::string_view type = take_word(text);
        line.name = take_word(text);
        const std::string_view module = take_word(text);
        line.module = module.size() > 2 ? module.substr(1, module.size() - 2) : "";
        if (line.address != 0 && !line.name.empty()) {
            line.type = type.front();
            lines.push_back(line);
        }
    }
    std::ranges::stable_sort(lines, {}, &Line::address);
    return lines;
}

/// Where each module's memory ends at the latest.
std::map<std::string_view, std::uint64_t> parse_module_ends(std::string_view modules) {
    std::map<std::string_view, std::uint64_t> ends;
    for (const std::string_view line : split(modules, '\n')) {
        if (const std::vector<std::string_view> fields = split(line, ' '); fields.size() > 5) {
            ends[fields[0]] = parse_number(fields[5], 16).value_or(0) + parse_number(fields[1]).value_or(0);
        }
    }
    return ends;
}

/// `next` is the first symbol at a higher address, if any. Returns the line's own address if it has no bound.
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
    // A module's size counts its data too, which may lie elsewhere. Only the rest of the page is sure.
    constexpr std::uint64_t page_mask = 0xfff;
    return std::min((line.address | page_mask) + 1, next != nullptr ? next->address : UINT64_MAX);
}

void add_function(KernelUnit& unit, const Line& line, RuntimeAddress end) {
    const RuntimeAddress start{line.address};
    if (unit.symbols.empty()) {
        unit.module = line.module;
        unit.base = start;
    }
    if (unit.ranges.empty() || unit.ranges.back().end != start) {
        unit.ranges.push_back({start, end});
    }
    unit.ranges.back().end = end;
    if (line.name.starts_with("ret_from_fork")) {
        unit.task_starts.push_back({start, end});
    }
    unit.symbols.push_back({ElfAddress{start - unit.base}, end - start, std::string(line.name)});
}

}  // namespace

std::vector<KernelUnit> parse_kallsyms(std::string_view kallsyms, std::string_view modules) {
    const std::vector<Line> lines = parse_lines(kallsyms);
    const auto module_ends = parse_module_ends(modules);
    std::map<std::string_view, KernelUnit> by_module;
    bool past_kernel_code = false;
    for (auto first = lines.begin(), next = first; first != lines.end(); first = next) {
        next = std::find_if(first, lines.end(),
                            [&](const Line& line) { return line.address != first->address; });
        const Line& best = *std::min_element(first, next, [](const Line& left, const Line& right) {
            return std::pair(!left.is_code(), obscurity(left)) <
                   std::pair(!right.is_code(), obscurity(right));
        });
        // Boot code lies after _etext. Its memory has been freed, so its names are stale.
        past_kernel_code |= std::any_of(first, next, [](const Line& line) { return line.name == "_etext"; });
        const std::uint64_t end = end_of(best, next == lines.end() ? nullptr : &*next, module_ends);
        if (best.is_code() && end > best.address && !(past_kernel_code && best.module.empty())) {
            add_function(by_module[best.module], best, RuntimeAddress{end});
        }
    }
    if (const auto core = by_module.find(""); core != by_module.end()) {
        const auto address_of = [&](std::string_view name) {
            const auto line = std::ranges::find(lines, name, &Line::name);
            return RuntimeAddress{line == lines.end() ? 0 : line->address};
        };
        core->second.traps = {address_of("__entry_text_start"), address_of("__entry_text_end")};
    }
    std::vector<KernelUnit> units;
    units.reserve(by_module.size());
    for (auto& [name, unit] : by_module) {
        units.push_back(std::move(unit));
    }
    return units;
}

}  // namespace op
