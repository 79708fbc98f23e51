#include "daemon/import/kernel_symbols.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fmt/format.h>

namespace op {
namespace {

/// 0 if it is missing or hidden.
std::uint64_t address_in_kallsyms(std::string_view kallsyms, std::string_view symbol) {
    const std::size_t name = kallsyms.find(fmt::format(" {}\n", symbol));
    if (name == std::string_view::npos) {
        return 0;
    }
    std::string_view line = kallsyms.substr(kallsyms.rfind('\n', name) + 1);
    return parse_number(take_word(line), 16).value_or(0);
}

/// The file may be from another boot, at which the kernel was moved as a whole.
KernelSymbols read_kernel_symbols(const std::string& path, const CodeMapped& core,
                                  const std::vector<CodeMapped>& mappings) {
    const std::string kallsyms = read_file(path).value_or("");
    const std::uint64_t address =
        address_in_kallsyms(kallsyms, std::string_view(core.path).substr(kernel_mapping_prefix.size()));
    if (address == 0) {
        return {};
    }
    std::string modules;
    for (const CodeMapped& mapped : mappings) {
        if (const std::string name = module_name(mapped.path); !name.empty()) {
            modules +=
                fmt::format("{} {} 0 - Live {:#x}\n", name, mapped.end - mapped.start, mapped.start.value);
        }
    }
    KernelSymbols symbols{.shift = core.offset.value - address};
    for (KernelUnit& unit : parse_kallsyms(kallsyms, modules)) {
        const std::string name = unit.module;
        symbols.units[name] = std::move(unit);
    }
    return symbols;
}

}  // namespace

std::string module_name(const std::string& path) {
    std::string name(base_name(path));
    if (name.starts_with('[') && name.ends_with(']') && !name.starts_with(kernel_mapping_prefix)) {
        return name.substr(1, name.size() - 2);
    }
    name.resize(path.starts_with('/') && name.find(".ko") != std::string::npos ? name.rfind(".ko") : 0);
    std::ranges::replace(name, '-', '_');
    return name;
}

const CodeMapped* core_mapping(const std::vector<CodeMapped>& mappings) {
    const CodeMapped* core = nullptr;
    for (const CodeMapped& mapped : mappings) {
        core = mapped.path.starts_with(kernel_mapping_prefix) ? &mapped : core;
    }
    return core;
}

KernelSymbols find_kernel_symbols(const std::vector<CodeMapped>& mappings, const RecordedMachine& machine,
                                  const BuildIdSearch& search) {
    const CodeMapped* core = core_mapping(mappings);
    if (core == nullptr || core->offset.value == 0) {
        return {};
    }
    constexpr const char* running = "/proc/kallsyms";
    const std::string& build_id = machine.kernel_build_id();
    std::vector<std::string> paths = search.cached_paths(build_id, "kallsyms");
    if (machine.has_our_kernel() ||
        (build_id.empty() && search.trusts_binaries() && machine.has_our_release())) {
        paths.emplace(paths.begin(), running);
    }
    // Each boot moves the kernel at random, so its address bears out the file's time.
    if (KernelSymbols symbols = build_id.empty() && machine.is_of_this_boot()
                                    ? read_kernel_symbols(running, *core, mappings)
                                    : KernelSymbols{};
        !symbols.units.empty() && symbols.shift == 0) {
        symbols.is_running = true;
        return symbols;
    }
    for (const std::string& path : paths) {
        if (KernelSymbols symbols = read_kernel_symbols(path, *core, mappings); !symbols.units.empty()) {
            symbols.is_running = path == running;
            return symbols;
        }
    }
    return {};
}

}  // namespace op
