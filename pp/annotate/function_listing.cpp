#include "pp/annotate/function_listing.h"

#include "libop/base/text.h"
#include "libop/elf/symbol_entries.h"
#include "libop/symbols/demangle.h"
#include "pp/annotate/disassembly.h"
#include "pp/query/image_names.h"
#include "pp/source/source_text.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

namespace op {

std::uint64_t samples_in(const Counts& counts) {
    std::uint64_t samples = 0;
    for (const Count& count : counts) {
        samples += count.samples;
    }
    return samples;
}

FunctionLister::FunctionLister(const Layout& layout, const AnnotateOptions& options, const Image& image,
                               ImageSymbols& symbols, SourceReader& reader)
    : layout_(&layout),
      options_(&options),
      image_(&image),
      symbols_(&symbols),
      reader_(&reader),
      decoder_(symbols.image(), options.syntax) {
    const ElfFile& file = symbols.image();
    const ElfSection* table = file.find_section_of_type(SHT_SYMTAB);
    for (const SymbolEntry& entry :
         read_symbol_entries(file, table != nullptr ? table : file.find_section_of_type(SHT_DYNSYM))) {
        if (entry.type == STT_OBJECT && entry.section != SHN_UNDEF && entry.size > 0) {
            variables_.push_back({entry.start, entry.size, std::string(entry.name)});
        }
    }
    std::ranges::stable_sort(variables_, {}, &Symbol::start);
}

std::string FunctionLister::list(const SampledFunction& function, ElfAddress start, std::string_view code) {
    std::vector<ListingLine> lines;
    std::optional<SourceLine> current;
    const auto move_to = [&](const std::optional<SourceLine>& source) {
        if (source && source->line != 0 && source != current) {
            lines.push_back(caption(*source));
            current = source;
        }
    };
    if (options_->source) {
        move_to(symbols_->entry_line({start, code.size()}));
    }
    for (const Instruction& instruction :
         disassemble(decoder_, code, start, anchors(function, {start, code.size()}))) {
        if (options_->source) {
            move_to(charged_line(*symbols_, instruction.address, options_->inlined_at));
        }
        lines.push_back({text_of(instruction, start)});
        // A wait's address is the last byte of its call.
        for (auto found = function.addresses.lower_bound(instruction.address);
             found != function.addresses.end() && found->first < instruction.address + instruction.size;
             ++found) {
            add_counts(lines.back().counts, found->second);
            undecoded_samples_ += instruction.decoded ? 0 : samples_in(found->second);
        }
    }
    return title(function, start) + layout_->lines(lines);
}

/// An instruction starts wherever a sample fell, and wherever the line table moves to another line.
std::set<ElfAddress> FunctionLister::anchors(const SampledFunction& function, ElfRange range) {
    std::set<ElfAddress> addresses;
    const Profile& profile = layout_->profile();
    for (const auto& [address, counts] : function.addresses) {
        for (std::size_t i = 0; i < counts.size(); ++i) {
            if (counts[i].samples != 0 && !profile.session.events[profile.columns[i].event].is_wait) {
                addresses.insert(address);
            }
        }
    }
    if (!symbols_->has_line_data()) {
        return addresses;
    }
    std::optional<SourceLine> previous = symbols_->line_at(range.start);
    for (std::uint64_t offset = 1; offset < range.size; ++offset) {
        if (std::optional<SourceLine> line = symbols_->line_at(range.start + offset); line != previous) {
            addresses.insert(range.start + offset);
            previous = std::move(line);
        }
    }
    return addresses;
}

std::string FunctionLister::title(const SampledFunction& function, ElfAddress start) const {
    const Function& named = layout_->profile().functions[function.id];
    if (layout_->appearance().compact()) {
        return layout_->heading(function.total, named.shown_name(), "  in " + image_->path);
    }
    return fmt::format("{:0{}x} <{}>:{}\n", start.value, 2 * symbols_->image().address_size(),
                       printable(named.name), layout_->function_total(function.id, function.total));
}

std::string FunctionLister::text_of(const Instruction& instruction, ElfAddress start) {
    std::string text = fmt::format("{:8x}:\t{}", instruction.address.value, instruction.text);
    if (instruction.target) {
        text += target_text(*instruction.target, start);
    } else if (instruction.reference) {
        text += "        # " + target_text(*instruction.reference, start);
    }
    return text;
}

/// Returns "11e3 <heavy+0x3a>", or only the address if no symbol covers it: the nearest one would mislead.
/// The compact layout has "11e3 <+0x3a>" within the function that starts at `function_start`.
std::string FunctionLister::target_text(ElfAddress address, ElfAddress function_start) {
    const Symbol* symbol = symbols_->function_at(address);
    if (symbol == nullptr) {
        symbol = find_covering<Symbol>(variables_, address);
    }
    if (symbol == nullptr) {
        return fmt::format("{:x}", address.value);
    }
    const std::uint64_t offset = address - symbol->start;
    if (symbol->start == function_start && layout_->appearance().compact()) {
        return fmt::format("{:x} <+{:#x}>", address.value, offset);
    }
    std::string& name = shown_names_[symbol];
    if (name.empty()) {
        name = printable(layout_->abbreviate(demangle(symbol->name, options_->query.demangling)));
    }
    return fmt::format("{:x} <{}{}>", address.value, name, offset == 0 ? "" : fmt::format("+{:#x}", offset));
}

ListingLine FunctionLister::caption(const SourceLine& source) {
    const std::vector<std::string>& lines = lines_of(source);
    const std::string place = fmt::format("{}:{}", in_comment(base_name(source.file)), source.line);
    if (source.line > lines.size()) {
        return {.text = fmt::format("/* {} */", place), .role = ListingLine::Role::caption};
    }
    const std::string& text = lines[source.line - 1];
    if (layout_->appearance().compact()) {
        return {.text = fmt::format(" {}", trim(text)),
                .role = ListingLine::Role::caption,
                .remark = "  " + place};
    }
    return {.text = text, .role = ListingLine::Role::caption};
}

const std::vector<std::string>& FunctionLister::lines_of(const SourceLine& source) {
    const auto [entry, is_new] = sources_.try_emplace(source.file);
    if (is_new) {
        const SourceUse use{image_, symbols_->source_checksum(source.file).value_or(""),
                            binary_origin(symbols_->image().fd(), symbols_->debug_fds())};
        const std::string text =
            reader_->read(find_source(source.file, options_->search), {use}).value_or("");
        for (const std::string_view line : split_lines(text)) {
            entry->second.push_back(escape_source_line(line, layout_->appearance().is_terminal()));
        }
    }
    return entry->second;
}

}  // namespace op
