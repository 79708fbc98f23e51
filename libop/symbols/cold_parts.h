// Compilers move a function's unlikely code, such as its throwing, to a symbol of its own: `f.cold`.
#pragma once

#include "libop/elf/elf_file.h"
#include "libop/symbols/symbol.h"

#include <map>
#include <span>

namespace op {

class ColdParts {
public:
    /// `functions` and `image` must outlive this. Without `image`, functions that share a name keep their
    /// parts apart.
    ColdParts(std::span<const Symbol> functions, const ElfFile* image);

    [[nodiscard]] static bool is_part(const Symbol& function);
    /// The function that `part` was taken from. Null if that is not known.
    [[nodiscard]] const Symbol* whole_of(const Symbol& part) const;

private:
    std::multimap<std::string_view, const Symbol*> wholes_;
    const ElfFile* image_;
};

}  // namespace op
