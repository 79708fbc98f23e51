#include "daemon/import/recorded_kernel.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/elf/build_id.h"
#include "libop/images/image_store.h"
#include "libop/symbols/elf_symbols.h"

#include <elf.h>
#include <fmt/format.h>

namespace op {
namespace {

/// Whether the module's lowest address is that of its .text, as read_module_functions() has it.
bool starts_with_text(const ElfFile& module) {
    const auto first = std::ranges::find_if(module.sections(), [](const ElfSection& section) {
        return (section.flags & SHF_EXECINSTR) != 0 && !section.name.starts_with(".init");
    });
    return first != module.sections().end() && first->name == ".text";
}

class KernelBuilder {
public:
    KernelBuilder(const PerfHeader& header, const Survey& survey, const RecordedMachine& machine,
                  const BuildIdSearch& search, const KernelSymbols& symbols)
        : header_(&header),
          survey_(&survey),
          machine_(&machine),
          search_(&search),
          symbols_(&symbols),
          core_(core_mapping(survey.kernel_mappings)) {}

    [[nodiscard]] KernelSpace build() const {
        static const KernelUnit none;
        const auto found = symbols_->units.find("");
        const KernelUnit& unit = found != symbols_->units.end() ? found->second : none;
        std::vector<KernelRange> task_starts = unit.task_starts;
        for (KernelRange& range : task_starts) {
            range = moved(range);
        }
        KernelSpace kernel(unit.traps.end.value != 0 ? moved(unit.traps) : KernelRange{}, task_starts);
        if (!survey_->has_kernel_samples) {
            return kernel;
        }
        const ImageRef core = core_ != nullptr ? add_core(unit, kernel.mappings()) : nullptr;
        for (const CodeMapped& mapped : survey_->kernel_mappings) {
            if (const std::string name = module_name(mapped.path); !name.empty()) {
                add_module(name, mapped, kernel.mappings());
            } else if (core &&
                       mapped.path == "__entry_SYSCALL_64_trampoline") {  // A second view of its code.
                kernel.mappings().add(
                    {mapped.start, mapped.end, {mapped.offset.value - core->info.load_address.value}, core});
            }
        }
        return kernel;
    }

private:
    [[nodiscard]] KernelRange moved(const KernelRange& range) const {
        return {range.start + symbols_->shift, range.end + symbols_->shift};
    }

    [[nodiscard]] std::string why_no_symbols() const {
        if (core_->offset.value == 0) {
            return "its addresses were hidden from perf, by kernel.kptr_restrict";
        }
        if (machine_->kernel_build_id().empty()) {
            return "perf recorded no build ID for the kernel (record with 'perf record --buildid-mmap', or "
                   "give "
                   "opimport --trust-binaries)";
        }
        return fmt::format("perf's cache has no kallsyms for the kernel with build ID {}, and {}",
                           to_hex(machine_->kernel_build_id()),
                           machine_->has_our_kernel() ? "/proc/kallsyms hid its addresses from opimport"
                                                      : "opimport ran on another");
    }

    ImageRef add_core(const KernelUnit& unit, MappingSet& mappings) const {
        MappedImage image{.info = {.kind = ImageKind::kernel, .path = kernel_image_name}};
        if (unit.symbols.empty()) {
            image.info.load_address = {core_->offset.value};
            image.problem = why_no_symbols();
        } else {
            image.info.load_address = unit.base + symbols_->shift;
        }
        ImageRef core = share_image(std::move(image));
        // Where the addresses were hidden from perf, it gives an empty range for all of them.
        const RuntimeAddress end = core_->end.value != 0 ? core_->end : RuntimeAddress{UINT64_MAX};
        mappings.add({core_->start, end, {core_->start - core->info.load_address}, core});
        return core;
    }

    [[nodiscard]] std::string build_id_of(const CodeMapped& module) const {
        const auto found = header_->build_ids.find(module.path);
        return module.build_id.empty() && found != header_->build_ids.end() ? *found->second.begin()
                                                                            : module.build_id;
    }

    /// Modules move by themselves, so kallsyms counts only if it has this one just where the recording does.
    [[nodiscard]] const KernelUnit* unit_of(const std::string& name, const CodeMapped& module) const {
        const auto found = symbols_->units.find(name);
        if (found == symbols_->units.end() || symbols_->shift != 0 || found->second.base != module.start) {
            return nullptr;
        }
        const std::string build_id = build_id_of(module);
        if (!symbols_->is_running || build_id.empty()) {
            return &found->second;
        }
        const auto notes = read_file(fmt::format("/sys/module/{}/notes/.note.gnu.build-id", name));
        return is_same_build_id(build_id, find_build_id_note(notes.value_or(""))) ? &found->second : nullptr;
    }

    [[nodiscard]] std::vector<Symbol> symbols_of(const std::string& name, const CodeMapped& module) const {
        if (const KernelUnit* unit = unit_of(name, module)) {
            return unit->symbols;
        }
        const std::string build_id = build_id_of(module);
        const std::unique_ptr<ElfFile> file =
            build_id.empty()
                ? nullptr
                : search_
                      ->find_binary(build_id, module.path.starts_with('/') ? module.path : "/" + name + ".ko")
                      .elf;
        return file && starts_with_text(*file) ? read_module_functions(*file) : std::vector<Symbol>{};
    }

    void add_module(const std::string& name, const CodeMapped& module, MappingSet& mappings) const {
        MappedImage image{.info = {.kind = ImageKind::kernel,
                                   .path = fmt::format("[{}]", name),
                                   .load_address = module.start}};
        if (const std::vector<Symbol> symbols = symbols_of(name, module); !symbols.empty()) {
            image.symbol_table = encode_symbols(symbols);
        } else {
            image.problem =
                "opimport found neither a module with its build ID, nor the kallsyms of that boot";
        }
        // Older perf lets the last module run to the top of memory, over a kernel that lies above it.
        const bool is_below_core = core_ != nullptr && module.start < core_->start;
        mappings.add({module.start,
                      is_below_core ? std::min(module.end, core_->start) : module.end,
                      {},
                      share_image(std::move(image))});
    }

    const PerfHeader* header_;
    const Survey* survey_;
    const RecordedMachine* machine_;
    const BuildIdSearch* search_;
    const KernelSymbols* symbols_;
    const CodeMapped* core_;
};

}  // namespace

KernelSpace recorded_kernel(const PerfHeader& header, const Survey& survey, const RecordedMachine& machine,
                            const BuildIdSearch& search, const KernelSymbols& symbols,
                            std::vector<Warning>& warnings) {
    if (symbols.is_running && !machine.has_our_kernel()) {
        warnings.push_back({"trusted-binary",
                            "the kernel's function names may be wrong: they are those of the kernel on which "
                            "opimport ran, which is known only to have the same release"});
    }
    return KernelBuilder(header, survey, machine, search, symbols).build();
}

void apply(const KernelSymbol& symbol, KernelSpace& kernel) {
    const Mapping* mapping = kernel.mappings().find(symbol.start);
    if (symbol.is_removed) {
        if (mapping != nullptr && mapping->start == symbol.start &&
            mapping->image->info.path == symbol.name) {
            kernel.mappings().erase(symbol.start, mapping->end);
        }
        return;
    }
    const Symbol function{{}, symbol.end - symbol.start, symbol.name};
    kernel.mappings().add(
        {symbol.start,
         symbol.end,
         {},
         share_image({.info = {.kind = ImageKind::kernel, .path = symbol.name, .load_address = symbol.start},
                      .symbol_table = encode_symbols({&function, 1})})});
}

}  // namespace op
