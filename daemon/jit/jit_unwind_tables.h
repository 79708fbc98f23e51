// The unwind tables that one runtime has given for its code, in a jitdump.
#pragma once

#include "libop/elf/eh_frame.h"
#include "libop/format/tables.h"

#include <map>

namespace op {

class JitUnwindTables {
public:
    /// Replaces the tables of whatever lay there. `eh_frame` describes the function alone, or is empty.
    void add(const GeneratedFunction& function, const std::string& eh_frame);

    /// Its range is in the process's addresses. Valid as long as this.
    [[nodiscard]] std::optional<FrameEntry> find(RuntimeAddress address, Nanoseconds time) const;

private:
    struct Function {
        FrameEntry entry;
        Nanoseconds since = 0;
    };

    std::map<RuntimeAddress, Function> functions_;  ///< They never overlap.
    std::map<std::string, FrameTable> tables_;      ///< By their bytes. Many functions have the same.
    std::size_t bytes_held_ = 0;
};

}  // namespace op
