#include "libop/symbols/image_symbols.h"

#include "libop/symbols/elf_symbols.h"
#include "libop/symbols/function_table.h"
#include "libop/symbols/inline_index.h"
#include "libop/symbols/line_index.h"

#include <elf.h>

namespace op {

struct ImageSymbols::DebugData {
    DebugData(const ElfFile& file, const DebugSearch& search)
        : dwarf(file, search), units(dwarf, file.code_ranges()) {}

    DwarfData dwarf;
    CompileUnits units;
    SourcePaths paths;
    LineIndex lines{units, paths};
    InlineIndex inlines{dwarf, units, paths};
};

ImageSymbols::ImageSymbols(std::unique_ptr<ElfFile> image, DebugSearch search,
                           std::vector<Symbol> kept_debug_symbols)
    : image_(std::move(image)),
      search_(std::move(search)),
      kept_debug_symbols_(std::move(kept_debug_symbols)) {}

ImageSymbols::ImageSymbols(ImageSymbols&& other) noexcept = default;
ImageSymbols::~ImageSymbols() = default;

std::optional<ElfAddress> ImageSymbols::address_of(FileOffset offset) const {
    return image_->address_of(offset);
}

const Symbol* ImageSymbols::function_at(ElfAddress address) {
    return function_table().find(address);
}

std::span<const Symbol> ImageSymbols::functions() {
    return function_table().symbols();
}

std::optional<SourceLine> ImageSymbols::line_at(ElfAddress address) {
    return debug_data().lines.line_at(address);
}

std::optional<SourceLine> ImageSymbols::entry_line(const Symbol& function) {
    return debug_data().lines.entry_line(function.start);
}

bool ImageSymbols::has_line_data() {
    return !debug_data().units.all().empty();
}

std::vector<InlinedCall> ImageSymbols::inlines_at(ElfAddress address) {
    return debug_data().inlines.calls_at(address);
}

std::optional<std::string> ImageSymbols::source_checksum(const std::string& file) {
    return debug_data().paths.checksum(file);
}

const ElfFile* ImageSymbols::debug_file() {
    if (!searched_) {
        searched_ = true;
        debug_file_ = find_debug_file(*image_, search_);
    }
    return debug_file_.get();
}

const SymbolTable& ImageSymbols::function_table() {
    if (!functions_) {
        // A .symtab alone proves nothing: strip can leave a part of one.
        const bool is_stripped = !image_->has_dwarf() || image_->find_section_of_type(SHT_SYMTAB) == nullptr;
        std::vector<Symbol> debug_symbols = std::move(kept_debug_symbols_);
        if (debug_symbols.empty() && is_stripped && debug_file() != nullptr) {
            debug_symbols = read_function_symbols(*debug_file_);
        }
        return functions_.emplace(build_function_table(*image_, std::move(debug_symbols)));
    }
    return *functions_;
}

ImageSymbols::DebugData& ImageSymbols::debug_data() {
    if (!debug_data_) {
        const bool use_debug_file = !image_->has_dwarf() && debug_file() != nullptr;
        debug_data_ = std::make_unique<DebugData>(use_debug_file ? *debug_file_ : *image_, search_);
    }
    return *debug_data_;
}

}  // namespace op
