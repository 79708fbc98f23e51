// The one place that decides where an image's names come from.
//
// They come from what was kept with the session, or from a file that is shown to be the one that ran.
// Otherwise there are none.
#pragma once

#include "libop/elf/debuginfod.h"
#include "libop/images/image_search.h"
#include "libop/images/image_store.h"
#include "libop/symbols/cold_parts.h"
#include "libop/symbols/image_symbols.h"
#include "pp/profile/profile.h"

namespace op {

/// With `inlined_at`, inlined code has the line that calls it in the outermost function.
[[nodiscard]] std::optional<SourceLine> charged_line(ImageSymbols& symbols, ElfAddress address,
                                                     bool inlined_at);

/// What a report shows besides function names, and so may ask debuginfod for.
enum class DebugNeed : std::uint8_t {
    none,
    known_inlines,  ///< Inlined functions, if the image has debug data at all.
    all,            ///< Lines, or inlined functions that were asked for.
};

class ImageNames {
public:
    struct Code {
        std::uint64_t address = 0;         ///< The address to show. Just the offset, if the file is missing.
        const Symbol* function = nullptr;  ///< Null if unknown.
    };

    /// Of a kernel's table, it reads only the functions that `kernel_symbols` accepts, if that is set.
    explicit ImageNames(const Image& image, const SymbolChoice& kernel_symbols = {});

    /// Set if the image's names are missing, or may be wrong.
    [[nodiscard]] const std::optional<Warning>& warning() const { return warning_; }

    /// Asks debuginfod for what the code at `offsets` lacks. Call it before anything that gives a name.
    void fetch_missing(std::span<const FileOffset> offsets, DebugNeed need, const Announce& announce);

    /// Warnings about a damaged kept copy, and debug files that were needed and not found.
    /// `has_nameless_code` says whether lacks_name_at() was true for any offset that is shown.
    [[nodiscard]] std::vector<Warning> file_warnings(DebugNeed need, bool has_nameless_code) const;

    /// Set if a missing file has hidden inlined functions so far.
    [[nodiscard]] std::optional<Warning> inlines_warning() const;

    [[nodiscard]] bool lacks_name_at(FileOffset offset);

    /// Null unless the image is an ELF file whose bytes could be had.
    [[nodiscard]] ImageSymbols* elf() { return elf_ ? &*elf_ : nullptr; }

    /// The functions of an image that has no elf(), by offset.
    [[nodiscard]] const SymbolTable& table() const { return by_offset_; }

    /// The link-time address in elf(), if there is one.
    [[nodiscard]] std::optional<ElfAddress> address_of(FileOffset offset) const;
    [[nodiscard]] Code code_at(FileOffset offset);
    [[nodiscard]] std::optional<SourceLine> line_at(FileOffset offset, bool inlined_at);
    /// Innermost first.
    [[nodiscard]] std::vector<InlinedCall> inlines_at(FileOffset offset);
    /// Where the function begins. Its line is 0 if that is unknown.
    [[nodiscard]] SourceLine entry_line(const Symbol& function);
    /// For `f.cold`, this is `f`. Otherwise it is `function` itself.
    [[nodiscard]] const Symbol* whole_of(const Symbol* function);
    /// The other functions that share its code, not demangled.
    [[nodiscard]] std::vector<std::string> aliases_of(const Symbol& function);
    /// What to add to a function's start for the address to show.
    [[nodiscard]] std::uint64_t base() const { return base_; }

private:
    void open_file(const Image& image);
    void open_function_table(const Image& image, const std::string& why_no_file);
    void open_debug_file();
    void open_vmlinux(const Image& image);
    void open_kallsyms(const Image& image, int fd);
    void open_table(const Image& image, const SymbolChoice& wanted = {});

    const Image* image_;
    std::optional<ImageSymbols> elf_;
    std::optional<ElfAddress> kernel_text_;  ///< Where offsets count from, if `elf_` is a vmlinux.
    const GeneratedPlaces* generated_ = nullptr;
    const NamedCode* named_ = nullptr;  ///< If set, every Symbol is one of its functions.
    SymbolTable by_offset_;
    std::vector<LoadedRange> segments_;       ///< If any, `by_offset_` is keyed by their addresses.
    DebugSearch debug_search_;                ///< For an image that has `segments_`.
    std::optional<ImageSymbols> debug_file_;  ///< Has the names that were stripped from such an image.
    std::optional<ColdParts> cold_parts_;
    std::uint64_t base_ = 0;
    std::optional<Warning> warning_;
    std::string damage_;
};

}  // namespace op
