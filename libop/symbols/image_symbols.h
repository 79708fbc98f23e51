// Symbolizes addresses in one ELF image: functions, source lines and inlined calls.
#pragma once

#include "libop/base/clock.h"
#include "libop/dwarf/inlined_call.h"
#include "libop/dwarf/source_line.h"
#include "libop/elf/debug_file.h"
#include "libop/elf/elf_file.h"
#include "libop/go/go_table.h"
#include "libop/symbols/symbol_table.h"

#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace op {

/// Reads lazily, and never fetches from a server. Not thread-safe.
class ImageSymbols {
public:
    /// `image` is not null. `kept_debug_symbols` are the debug file's functions as saved by the recorder, so
    /// that names do not depend on finding that file again.
    ImageSymbols(std::unique_ptr<ElfFile> image, DebugSearch search,
                 std::vector<Symbol> kept_debug_symbols = {});
    ImageSymbols(ImageSymbols&& other) noexcept;
    ImageSymbols& operator=(ImageSymbols&&) = delete;
    ~ImageSymbols();

    [[nodiscard]] const ElfFile& image() const { return *image_; }
    [[nodiscard]] std::optional<ElfAddress> address_of(FileOffset offset) const;

    /// A function that has bounds but no name is called `sub_11a9`, after its address. Null if not even
    /// the bounds are known. The pointer lasts as long as this object. Names are not unique: static
    /// functions, the two halves of a PLT stub, and a vdso entry point and its body can share one.
    [[nodiscard]] const Symbol* function_at(ElfAddress address);
    [[nodiscard]] std::span<const Symbol> functions();
    /// The other functions that were folded into `function`. May read DWARF, unless that is too large.
    [[nodiscard]] std::vector<std::string> aliases_of(const Symbol& function);
    /// functions(), with aliases_of() filled in. A child process reads the DWARF, so that a damaged file
    /// cannot crash or stall the recorder. Empty if it finds nothing new, fails, or exceeds `cpu_time`.
    [[nodiscard]] std::vector<Symbol> functions_with_aliases(Nanoseconds cpu_time);

    /// The line of the instruction at `address`, which for inlined code is in the inlined function.
    [[nodiscard]] std::optional<SourceLine> line_at(ElfAddress address);
    /// The line where `function` begins. Its first instruction may belong to a later line.
    [[nodiscard]] std::optional<SourceLine> entry_line(const Symbol& function);
    [[nodiscard]] bool has_line_data();

    /// The inlined calls at `address`, innermost first. The last one's call site is in function_at(). Empty
    /// if the code is not inlined, or the chain cannot be read completely.
    [[nodiscard]] std::vector<InlinedCall> inlines_at(ElfAddress address);

    /// The raw MD5 of a source file that one of the functions above has returned. Empty unless the compiler
    /// recorded it, as clang does in DWARF 5.
    [[nodiscard]] std::optional<std::string> source_checksum(const std::string& file);

    /// Whether the code at `address` has no name, and a missing debug file might supply one.
    [[nodiscard]] bool lacks_name_at(ElfAddress address);
    [[nodiscard]] bool is_go_without_table() const { return !go_table_ && GoTable::is_go(*image_); }
    /// The image or its debug file. Null if neither has DWARF.
    [[nodiscard]] const ElfFile* file_with_dwarf();
    [[nodiscard]] const DebugSearch& search() const { return search_; }
    /// Call after fetching a debug file. Invalidates all pointers and spans returned so far.
    void search_again();

    /// The path of a debug file that was rejected as belonging to another build, if no right one was found.
    [[nodiscard]] std::string rejected_debug_file() const { return debug_file_ ? "" : rejected_debug_file_; }
    /// A message for each .dwo, .dwp or dwz file that inlines_at() needed and could not find.
    [[nodiscard]] std::vector<std::string> missing_inline_files() const;

    /// The debug files that source file names have been read from so far.
    [[nodiscard]] std::vector<int> debug_fds() const;

private:
    struct DebugData;

    bool has_small_dwarf();
    /// Null unless `address` is in a Go function.
    const GoTable* go_table_at(ElfAddress address);
    const std::multimap<ElfAddress, const Symbol*>& jumps_by_target();

    const ElfFile* debug_file();
    const SymbolTable& function_table();
    DebugData& debug_data();

    std::unique_ptr<ElfFile> image_;
    DebugSearch search_;
    std::vector<Symbol> kept_debug_symbols_;
    bool searched_ = false;
    bool has_debug_symbols_ = false;
    bool asked_for_inlines_ = false;
    std::optional<bool> has_local_functions_;
    std::optional<bool> has_small_dwarf_;
    std::string rejected_debug_file_;
    std::unique_ptr<ElfFile> debug_file_;
    std::optional<GoTable> go_table_;
    std::optional<SymbolTable> functions_;
    std::optional<std::multimap<ElfAddress, const Symbol*>> jumps_by_target_;
    std::unique_ptr<DebugData> debug_data_;  // Refers to the files above, so it is destroyed first.
};

}  // namespace op
