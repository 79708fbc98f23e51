// The gHotSpotVM tables, in which libjvm.so describes its own structs for debuggers.
#pragma once

#include "daemon/system/task_memory.h"

#include <map>

namespace op {

/// An integer or a pointer in one of HotSpot's structs.
struct VmField {
    std::uint64_t offset = 0;  ///< For a static one, its address.
    std::size_t size = 0;      ///< 0 if this version lacks it. It then reads as 0.

    explicit operator bool() const { return size != 0; }

    [[nodiscard]] std::uint64_t in(std::string_view object) const {
        return ByteCursor(object.substr(std::min(offset, object.size()))).number(size);
    }
    [[nodiscard]] std::uint64_t at(const ProcessMemory& memory, std::uint64_t object = 0) const {
        return memory.number(object + offset, size);
    }
};

struct VmTables {
    /// The exported variables that lead to the tables.
    static const std::vector<std::string>& symbol_names();

    /// `symbols` has the address of each of those.
    static VmTables read(const ProcessMemory& memory, const std::map<std::string, std::uint64_t>& symbols);

    std::map<std::string, VmField> fields;  ///< By a name like "CodeBlob::_size".
    std::map<std::string, std::uint64_t> type_sizes;
};

}  // namespace op
