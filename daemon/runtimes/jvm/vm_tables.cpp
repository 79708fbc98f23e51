#include "daemon/runtimes/jvm/vm_tables.h"

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t max_entries = 4096;
constexpr std::size_t max_entry_size = 128;
constexpr std::size_t max_name_size = 128;

std::size_t size_of_type(std::string_view type) {
    constexpr auto sizes = std::to_array<std::pair<std::string_view, std::size_t>>({{"bool", 1},
                                                                                    {"u1", 1},
                                                                                    {"u2", 2},
                                                                                    {"int16_t", 2},
                                                                                    {"u4", 4},
                                                                                    {"int", 4},
                                                                                    {"jint", 4},
                                                                                    {"uint32_t", 4}});
    const auto* found = std::ranges::find(sizes, type, [](const auto& entry) { return entry.first; });
    return found != sizes.end() ? found->second : 8;
}

}  // namespace

const std::vector<std::string>& VmTables::symbol_names() {
    static const std::vector<std::string> names{"gHotSpotVMStructs",
                                                "gHotSpotVMStructEntryArrayStride",
                                                "gHotSpotVMStructEntryTypeNameOffset",
                                                "gHotSpotVMStructEntryFieldNameOffset",
                                                "gHotSpotVMStructEntryTypeStringOffset",
                                                "gHotSpotVMStructEntryIsStaticOffset",
                                                "gHotSpotVMStructEntryOffsetOffset",
                                                "gHotSpotVMStructEntryAddressOffset",
                                                "gHotSpotVMTypes",
                                                "gHotSpotVMTypeEntryArrayStride",
                                                "gHotSpotVMTypeEntryTypeNameOffset",
                                                "gHotSpotVMTypeEntrySizeOffset"};
    return names;
}

VmTables VmTables::read(const ProcessMemory& memory, const std::map<std::string, std::uint64_t>& symbols) {
    std::map<std::string, std::uint64_t> values;
    for (const auto& [name, address] : symbols) {
        values[name.substr(name.find("VM") + 2)] = memory.number(address);
    }
    const auto text = [&](const std::string& column, std::string_view entry) {
        return memory.c_string(VmField{values[column], 8}.in(entry), max_name_size);
    };
    const auto for_each_entry = [&](const std::string& table, const auto& visit) {
        const std::size_t stride = std::min(values[table + "EntryArrayStride"], max_entry_size);
        for (std::size_t index = 0; index < max_entries; ++index) {
            const std::string entry = memory.bytes(values[table + "s"] + index * stride, stride);
            const std::string type = text(table + "EntryTypeNameOffset", entry);
            if (type.empty()) {
                break;
            }
            visit(type, entry);
        }
    };
    VmTables tables;
    for_each_entry("Struct", [&](const std::string& type, std::string_view entry) {
        const bool is_static = VmField{values["StructEntryIsStaticOffset"], 4}.in(entry) != 0;
        tables.fields[type + "::" + text("StructEntryFieldNameOffset", entry)] = {
            VmField{values[is_static ? "StructEntryAddressOffset" : "StructEntryOffsetOffset"], 8}.in(entry),
            size_of_type(text("StructEntryTypeStringOffset", entry))};
    });
    for_each_entry("Type", [&](const std::string& type, std::string_view entry) {
        tables.type_sizes[type] = VmField{values["TypeEntrySizeOffset"], 8}.in(entry);
    });
    return tables;
}

}  // namespace op
