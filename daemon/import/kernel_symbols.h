// The kallsyms of a recording's kernel: the running one's if that is the same build, or else perf's copy.
#pragma once

#include "daemon/import/build_id_search.h"
#include "daemon/import/recorded_machine.h"
#include "libop/symbols/kallsyms.h"

namespace op {

struct KernelSymbols {
    std::map<std::string, KernelUnit> units;  ///< By module, at the addresses that kallsyms gave.
    std::uint64_t shift = 0;                  ///< From those to the recording's.
    bool is_running = false;                  ///< They are the running kernel's.
};

/// `mappings` are Survey::kernel_mappings. It has no units if there is none to be had. Any thread may call
/// it.
[[nodiscard]] KernelSymbols find_kernel_symbols(const std::vector<CodeMapped>& mappings,
                                                const RecordedMachine& machine, const BuildIdSearch& search);

/// That of the kernel itself, or null.
[[nodiscard]] const CodeMapped* core_mapping(const std::vector<CodeMapped>& mappings);

/// Empty if that is not the path of a module's mapping.
[[nodiscard]] std::string module_name(const std::string& path);

}  // namespace op
