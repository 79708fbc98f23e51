#include "pp/query/image_names.h"

#include "libop/base/file_io.h"
#include "libop/elf/debuginfod.h"
#include "libop/symbols/demangle.h"
#include "libop/symbols/elf_symbols.h"
#include "libop/symbols/function_table.h"
#include "libop/symbols/kallsyms.h"

#include <fmt/format.h>

#include <set>

namespace op {
namespace {

Warning no_names(const Image& image, std::string_view reason) {
    return {"no-names", fmt::format("no function names for {}: {}", image.path, reason)};
}

std::optional<std::vector<Symbol>> kept_symbols(const Image& image, const SymbolChoice& wanted = {}) {
    if (!image.content || image.content->symbols_hash.empty()) {
        return std::vector<Symbol>{};
    }
    return load_kept_symbols(image.store_path, image.content->symbols_hash, wanted);
}

std::string table_is_gone(const Image& image,
                          std::string ImageContent::* hash = &ImageContent::symbols_hash) {
    return fmt::format("its kept symbol table {}.symbols is missing, unreadable or damaged from offset 0",
                       kept_image_path(image.store_path, image.content ? (*image.content).*hash : ""));
}

std::unique_ptr<ElfFile> find_by_build_id(const std::string& build_id, const DebugSearch& search) {
    for (const std::string& path : under_roots(build_id_paths(build_id), search)) {
        if (std::unique_ptr<ElfFile> file = ElfFile::open(path); file && file->build_id() == build_id) {
            return file;
        }
    }
    return open_fetched_file(build_id);
}

bool has_name(const Symbol* function) {
    return function != nullptr && !is_unnamed(*function);
}

}  // namespace

std::optional<SourceLine> charged_line(ImageSymbols& symbols, ElfAddress address, bool inlined_at) {
    std::optional<SourceLine> line = symbols.line_at(address);
    if (inlined_at) {
        for (InlinedCall& call : symbols.inlines_at(address)) {
            if (call.call_site.line != 0) {
                line = std::move(call.call_site);
            }
        }
    }
    return line;
}

ImageNames::ImageNames(const Image& image, const SymbolChoice& kernel_symbols) : image_(&image) {
    if (image.named) {
        named_ = image.named.get();
        if (!named_->problem.empty()) {
            warning_ = Warning{named_->problem_code, named_->problem};
        }
    } else if (!image.generated.empty()) {
        generated_ = &image.generated;
        if (image.content) {
            warning_ = Warning{"no-names", fmt::format("function names are missing for {}: {}", image.path,
                                                       image.content->problem)};
        }
    } else if (image.kind == ImageKind::kernel && !image.build_id.empty()) {
        open_vmlinux(image);
    } else if (has_file(image)) {
        open_file(image);
    } else if (image.kind == ImageKind::kernel) {
        open_table(image, kernel_symbols);
    } else if (image.kind == ImageKind::anonymous) {
        open_table(image);
    }
}

void ImageNames::open_file(const Image& image) {
    FoundImage found = find_image(image);
    damage_ = found.damage;
    if (!found.file) {
        debug_search_ = std::move(found.debug_search);
        open_function_table(image, found.problem);
        return;
    }
    if (!found.problem.empty()) {
        warning_ = Warning{"trusted-binary",
                           fmt::format("function names may be wrong for {}: {}", image.path, found.problem)};
    }
    if (image.kind == ImageKind::kernel && image.path == "kallsyms") {
        open_kallsyms(image, found.file.get());
        return;
    }
    std::unique_ptr<ElfFile> elf = ElfFile::open(
        std::move(found.file), found.is_kept_copy ? ElfFile::Access::mapped : ElfFile::Access::read);
    if (!elf) {
        warning_ = no_names(image, "it is not an ELF file");
        return;
    }
    if (image.kind == ImageKind::kernel) {
        const ElfSection* text = elf->find_section(".text");
        if (text == nullptr) {
            warning_ = no_names(image, "it has no .text section");
            return;
        }
        if (elf->segments().empty()) {
            by_offset_ = SymbolTable(read_module_functions(*elf));
            return;
        }
        kernel_text_ = text->start;
    }
    std::optional<std::vector<Symbol>> debug_symbols = kept_symbols(image);
    if (elf->sections().empty() && (!debug_symbols || debug_symbols->empty())) {
        warning_ = no_names(image, "it has no section headers, or is cut short or damaged");
    } else if (!debug_symbols) {
        warning_ = Warning{"no-names", fmt::format("some function names may be missing for {}: {}",
                                                   image.path, table_is_gone(image))};
    }
    elf_.emplace(std::move(elf), std::move(found.debug_search),
                 std::move(debug_symbols).value_or(std::vector<Symbol>{}));
}

void ImageNames::open_function_table(const Image& image, const std::string& why_no_file) {
    const ImageContent content = image.content.value_or(ImageContent{});
    std::string problem = why_no_file;
    if (!content.functions_hash.empty() && !content.segments.empty()) {
        if (auto functions = load_kept_symbols(image.store_path, content.functions_hash)) {
            by_offset_ = SymbolTable(std::move(*functions));
            segments_ = content.segments;
            warning_ = Warning{
                "no-lines", fmt::format("no source lines or assembly for {}: {}", image.path, why_no_file)};
            open_debug_file();
            return;
        }
        problem += ", and " + table_is_gone(image, &ImageContent::functions_hash);
    }
    warning_ = no_names(image, problem + "; any addresses shown are file offsets");
}

void ImageNames::open_debug_file() {
    if (std::unique_ptr<ElfFile> file = find_by_build_id(image_->build_id, debug_search_)) {
        cold_parts_.reset();
        debug_file_.emplace(std::move(file), debug_search_);
    }
}

void ImageNames::open_vmlinux(const Image& image) {
    FoundImage found = find_image(image);
    if (std::unique_ptr<ElfFile> elf = found.file ? ElfFile::open(std::move(found.file)) : nullptr) {
        elf_.emplace(std::move(elf), std::move(found.debug_search));
        return;
    }
    warning_ =
        Warning{"no-lines", fmt::format("no source lines for {}, and its names are those of kallsyms: {}",
                                        image.path, found.problem)};
    open_table(image);
}

void ImageNames::open_kallsyms(const Image& image, int fd) {
    std::vector<KernelUnit> units = parse_kallsyms(read_all(fd).value_or(""), "");
    if (units.empty() || !units.front().module.empty()) {
        warning_ = no_names(image, "the addresses in kallsyms are hidden, or it is damaged");
        return;
    }
    base_ = units.front().base.value;
    by_offset_ = SymbolTable(std::move(units.front().symbols));
}

void ImageNames::open_table(const Image& image, const SymbolChoice& wanted) {
    base_ = image.load_address.value;
    std::optional<std::vector<Symbol>> symbols = kept_symbols(image, wanted);
    if (!symbols) {
        warning_ = no_names(image, table_is_gone(image));
        return;
    }
    if (symbols->empty() && image.code_stream != 0) {
        warning_ = no_names(image, runtime_named("").if_no_names);
        return;
    }
    const bool expected =
        image.kind == ImageKind::kernel || (image.content && !image.content->problem.empty());
    if (symbols->empty() && expected) {
        warning_ = no_names(image, image.why_no_symbols.empty() ? problem_of(image, "no symbols were kept")
                                                                : std::string(image.why_no_symbols));
    }
    by_offset_ = SymbolTable(std::move(*symbols));
}

std::optional<ElfAddress> ImageNames::address_of(FileOffset offset) const {
    if (!elf_) {
        return std::nullopt;
    }
    return kernel_text_ ? *kernel_text_ + offset.value : elf_->address_of(offset);
}

ImageNames::Code ImageNames::code_at(FileOffset offset) {
    if (named_ != nullptr) {
        return {0, named_->positions.at(offset.value).function};
    }
    if (generated_ != nullptr) {
        return {generated_->address_at(offset).value, generated_->function_at(offset)};
    }
    for (const LoadedRange& segment : segments_) {
        if (offset >= segment.offset && offset - segment.offset < segment.size) {
            const ElfAddress address = segment.start + (offset - segment.offset);
            const Symbol* kept = by_offset_.find(address);
            const Symbol* found =
                debug_file_ && !has_name(kept) ? debug_file_->function_at(address) : nullptr;
            return {address.value, has_name(found) ? found : kept};
        }
    }
    if (!segments_.empty()) {
        return {offset.value};
    }
    if (!elf_) {
        return {base_ + offset.value, by_offset_.find(ElfAddress{offset.value})};
    }
    const std::optional<ElfAddress> address = address_of(offset);
    return address ? Code{address->value, elf_->function_at(*address)} : Code{offset.value};
}

std::optional<SourceLine> ImageNames::line_at(FileOffset offset, bool inlined_at) {
    if (named_ != nullptr) {
        const NamedPosition& position = named_->positions.at(offset.value);
        return inlined_at && !position.inlined.empty() ? position.inlined.back().call_site : position.line;
    }
    if (generated_ != nullptr) {
        return generated_->line_at(offset);
    }
    const std::optional<ElfAddress> address = address_of(offset);
    return elf_ && address ? charged_line(*elf_, *address, inlined_at) : std::nullopt;
}

std::vector<InlinedCall> ImageNames::inlines_at(FileOffset offset) {
    if (named_ != nullptr) {
        return named_->positions.at(offset.value).inlined;
    }
    const std::optional<ElfAddress> address = address_of(offset);
    return elf_ && address ? elf_->inlines_at(*address) : std::vector<InlinedCall>{};
}

SourceLine ImageNames::entry_line(const Symbol& function) {
    if (named_ != nullptr) {
        return static_cast<const NamedFunction&>(function).entry;
    }
    if (image_->kind == ImageKind::source) {
        return {image_->path, static_cast<unsigned>(function.start.value)};
    }
    return elf_ ? elf_->entry_line(function).value_or(SourceLine{}) : SourceLine{};
}

const Symbol* ImageNames::whole_of(const Symbol* function) {
    if (named_ != nullptr && function != nullptr) {
        const Symbol* whole = static_cast<const NamedFunction*>(function)->whole;
        return whole != nullptr ? whole : function;
    }
    if (function == nullptr || !ColdParts::is_part(*function)) {
        return function;
    }
    if (!cold_parts_) {
        std::optional<ImageSymbols>& file = elf_ ? elf_ : debug_file_;
        cold_parts_.emplace(file ? file->functions() : by_offset_.symbols(), elf_ ? &elf_->image() : nullptr);
    }
    const Symbol* whole = cold_parts_->whole_of(*function);
    return whole != nullptr ? whole : function;
}

std::vector<std::string> ImageNames::aliases_of(const Symbol& function) {
    const bool is_from_debug_file = debug_file_ && by_offset_.find(function.start) != &function;
    std::optional<ImageSymbols>& source = is_from_debug_file ? debug_file_ : elf_;
    std::vector<std::string> aliases = source ? source->aliases_of(function) : function.aliases;
    if (!aliases.empty()) {
        // The variants of a constructor differ only in their mangling.
        std::set<std::string> seen{demangle(function.name, Demangle::normal)};
        std::erase_if(aliases, [&](const std::string& alias) {
            return !seen.insert(demangle(alias, Demangle::normal)).second;
        });
    }
    return aliases;
}

bool ImageNames::lacks_name_at(FileOffset offset) {
    if (!segments_.empty()) {
        return !debug_file_ && !has_name(code_at(offset).function);
    }
    const std::optional<ElfAddress> address = address_of(offset);
    return elf_ && address && elf_->lacks_name_at(*address);
}

void ImageNames::fetch_missing(std::span<const FileOffset> offsets, DebugNeed need,
                               const Announce& announce) {
    const auto lacks_names = [&] {
        return std::ranges::any_of(offsets, [&](FileOffset offset) { return lacks_name_at(offset); });
    };
    if (!segments_.empty() && lacks_names() &&
        fetch_debug_file(image_->build_id, fmt::format("the function names of {}", image_->path), announce)) {
        open_debug_file();
    }
    if (!elf_ || offsets.empty()) {
        return;
    }
    const auto fetch = [&](std::string_view build_id, std::string_view what) {
        if (fetch_debug_file(build_id, fmt::format("the {} of {}", what, image_->path), announce)) {
            cold_parts_.reset();
            elf_->search_again();
        }
    };
    if (lacks_names()) {
        fetch(elf_->image().build_id(), "function names");
    } else if (need == DebugNeed::all && elf_->file_with_dwarf() == nullptr) {
        fetch(elf_->image().build_id(), "source lines");
    }
    const ElfFile* file = need != DebugNeed::none ? elf_->file_with_dwarf() : nullptr;
    if (file != nullptr && !find_alternate_file(*file, elf_->search())) {
        fetch(read_alternate_link(*file).id, "shared debug data");
    }
}

std::vector<Warning> ImageNames::file_warnings(DebugNeed need, bool has_nameless_code) const {
    std::vector<Warning> warnings;
    if (!damage_.empty()) {
        warnings.push_back({"damaged", damage_});
    }
    if (!segments_.empty() && has_nameless_code) {
        warnings.push_back(
            {"no-names",
             fmt::format("some function names are missing for {}: its file is gone or has changed, its kept "
                         "table lacks them, and no debug file was found by its build ID",
                         image_->path)});
    }
    if (!elf_) {
        return warnings;
    }
    if (has_nameless_code && elf_->is_go_without_table()) {
        warnings.push_back(no_names(
            *image_,
            "it is stripped, and its Go is older than 1.18 or unknown; build it without -s in -ldflags"));
    }
    if (const std::string rejected = elf_->rejected_debug_file(); !rejected.empty()) {
        const std::string reason = fmt::format(
            "its debug file {} is from another build, or damaged; put the one of this build there", rejected);
        if (has_nameless_code) {
            warnings.push_back({"no-names", fmt::format("some function names are missing for {}: {}",
                                                        image_->path, reason)});
        }
        if (need != DebugNeed::none && !elf_->image().has_dwarf()) {
            warnings.push_back({"no-lines", fmt::format("no source lines or inlined functions for {}: {}",
                                                        image_->path, reason)});
        }
    }
    return warnings;
}

std::optional<Warning> ImageNames::inlines_warning() const {
    const std::vector<std::string> missing = elf_ ? elf_->missing_inline_files() : std::vector<std::string>{};
    if (missing.empty()) {
        return std::nullopt;
    }
    return Warning{
        "no-inlines",
        fmt::format("inlined functions are missing for {}: {}{}", image_->path, missing.front(),
                    missing.size() > 1 ? fmt::format(" (and {} more like it)", missing.size() - 1) : "")};
}

}  // namespace op
