#include "pp/query/image_names.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/store/image_store.h"

#include <fmt/core.h>

namespace op {
namespace {

std::string problem_of(const Image& image, const std::string& otherwise) {
    if (!image.content) {
        return "the recorder has not kept it yet, or was stopped before it could";
    }
    return image.content->problem.empty() ? otherwise : image.content->problem;
}

Warning no_names(const Image& image, std::string_view reason) {
    return {"no-names", fmt::format("no function names for {}: {}", image.path, reason)};
}

bool has_recorded_content(int fd, const Image& image) {
    return image.content && !image.content->hash.empty() && hash_file(fd) == image.content->hash;
}

/// On failure, says why in `reason`.
UniqueFd open_kept_copy(const Image& image, std::string& reason) {
    if (!image.content || !image.content->kept) {
        reason = problem_of(image, "no copy was kept");
        return {};
    }
    const std::string path = kept_image_path(image.store_path, image.content->hash);
    UniqueFd copy = open_regular_file(path);
    if (!copy) {
        const int error_number = errno;
        reason = fmt::format("its kept copy {} cannot be read ({})", path, errno_text(error_number));
        return {};
    }
    // It was checked when it was stored. Hashing each again would take longer than the report.
    if (stamp_of(copy.get()).value_or(FileStamp{}).size != image.stamp.size &&
        !has_recorded_content(copy.get(), image)) {
        reason = fmt::format("its kept copy {} is damaged", path);
        return {};
    }
    return copy;
}

/// On failure, adds to `reason`.
UniqueFd open_original(const Image& image, std::string& reason) {
    if (!image.path.starts_with('/')) {
        return {};
    }
    UniqueFd file = open_regular_file(image.path);
    if (!file) {
        const int error_number = errno;
        reason += fmt::format(", and the file cannot be read ({})", errno_text(error_number));
        return {};
    }
    if ((image.stamp != FileStamp{} && stamp_of(file.get()) == image.stamp) ||
        has_recorded_content(file.get(), image)) {
        return file;
    }
    reason += ", and the file there now is not known to be the one that ran";
    return {};
}

std::optional<std::vector<Symbol>> kept_symbols(const Image& image) {
    if (!image.content || image.content->symbols_hash.empty()) {
        return std::vector<Symbol>{};
    }
    return load_kept_symbols(image.store_path, image.content->symbols_hash);
}

std::string table_is_gone(const Image& image) {
    return fmt::format("its kept symbol table in {} is missing, unreadable or damaged", image.store_path);
}

Line to_line(const std::optional<SourceLine>& source, TextTable& files) {
    return source && source->line != 0 ? Line{files.add(source->file), source->line} : Line{};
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

ImageNames::ImageNames(const Image& image, bool inlined_at) : inlined_at_(inlined_at) {
    if (!image.generated.empty()) {
        generated_ = &image.generated;
        if (image.content) {
            warning_ = Warning{"no-names", fmt::format("function names are missing for {}: {}", image.path,
                                                       image.content->problem)};
        }
    } else if (image.kind == ImageKind::file || image.kind == ImageKind::vdso) {
        open_file(image);
    } else if (image.kind == ImageKind::kernel && !image.build_id.empty()) {
        open_vmlinux(image);
    } else if (image.kind == ImageKind::kernel || image.kind == ImageKind::anonymous) {
        open_table(image);
    }
}

void ImageNames::open_file(const Image& image) {
    std::string reason;
    UniqueFd file = open_kept_copy(image, reason);
    const auto access = file ? ElfFile::Access::mapped : ElfFile::Access::read;
    if (!file) {
        file = open_original(image, reason);
    }
    if (!file) {
        warning_ = no_names(image, reason + "; any addresses shown are file offsets");
        return;
    }
    std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(file), access);
    if (!elf) {
        warning_ = no_names(image, "it is not an ELF file");
        return;
    }
    std::optional<std::vector<Symbol>> debug_symbols = kept_symbols(image);
    if (elf->sections().empty() && (!debug_symbols || debug_symbols->empty())) {
        warning_ = no_names(image, "it has no section headers, or is cut short or damaged");
    } else if (!debug_symbols) {
        warning_ = Warning{"no-names", fmt::format("some function names may be missing for {}: {}",
                                                   image.path, table_is_gone(image))};
    }
    elf_.emplace(std::move(elf), DebugSearch{.image_path = image.path, .ask_servers = true},
                 std::move(debug_symbols).value_or(std::vector<Symbol>{}));
}

void ImageNames::open_vmlinux(const Image& image) {
    std::string reason;
    UniqueFd file = open_kept_copy(image, reason);
    file = file ? std::move(file) : open_original(image, reason);
    if (std::unique_ptr<ElfFile> elf = file ? ElfFile::open(std::move(file)) : nullptr) {
        elf_.emplace(std::move(elf), DebugSearch{.image_path = image.path, .ask_servers = true});
        return;
    }
    warning_ = Warning{
        "no-lines",
        fmt::format("no source lines for {}, and its names are those of kallsyms: {}", image.path, reason)};
    open_table(image);
}

void ImageNames::open_table(const Image& image) {
    base_ = image.load_address.value;
    std::optional<std::vector<Symbol>> symbols = kept_symbols(image);
    if (!symbols) {
        warning_ = no_names(image, table_is_gone(image));
        return;
    }
    // Anonymous code usually has no names, and its label says as much.
    const bool expected =
        image.kind == ImageKind::kernel || (image.content && !image.content->problem.empty());
    if (symbols->empty() && expected) {
        warning_ = no_names(image, problem_of(image, "no symbols were kept"));
    }
    by_offset_ = SymbolTable(std::move(*symbols));
}

ImageNames::Code ImageNames::code_at(FileOffset offset) {
    if (generated_ != nullptr) {
        return {generated_->address_at(offset).value, generated_->function_at(offset)};
    }
    if (!elf_) {
        return {base_ + offset.value, by_offset_.find(ElfAddress{offset.value})};
    }
    const std::optional<ElfAddress> address = elf_->address_of(offset);
    return address ? Code{address->value, elf_->function_at(*address)} : Code{offset.value};
}

Line ImageNames::line_at(FileOffset offset, TextTable& files) {
    if (!elf_) {
        return {};
    }
    const std::optional<ElfAddress> address = elf_->address_of(offset);
    return address ? to_line(charged_line(*elf_, *address, inlined_at_), files) : Line{};
}

Line ImageNames::entry_line(const Symbol& function, TextTable& files) {
    return elf_ ? to_line(elf_->entry_line(function), files) : Line{};
}

}  // namespace op
