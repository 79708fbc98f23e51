#include "libop/symbols/dwarf_data.h"

#include "libop/base/file_io.h"

#include <dwarf.h>
#include <gelf.h>
#include <sys/stat.h>

#include <array>

namespace op {
namespace {

constexpr unsigned deepest_nesting = 1024;

std::string folder_of(const ElfFile& file) {
    const std::string path = read_link(descriptor_path(file.fd())).value_or("");
    return path.substr(0, path.rfind('/'));
}

std::string path_from(const std::string& folder, std::string_view path) {
    return path.starts_with('/') ? std::string(path) : (folder + '/').append(path);
}

bool is_special_file(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
}

bool may_hold_strings(std::string_view section) {
    return section.find("debug_str") != std::string_view::npos ||
           section.find("debug_line_str") != std::string_view::npos ||
           section.find("debug_info") != std::string_view::npos || section.ends_with("debug_types");
}

/// Of variables' locations, macros and name indexes, which no report shows.
bool is_never_read(std::string_view section) {
    constexpr auto endings =
        std::to_array<std::string_view>({"debug_loc", "debug_loclists", "debug_macro", "debug_macinfo",
                                         "debug_aranges", "debug_names", "_pubnames", "_pubtypes"});
    return std::ranges::any_of(endings, [&](std::string_view ending) { return section.ends_with(ending); });
}

/// libdw loads and expands every section that it knows, unless that claims to have no bytes.
void hide_from_libdw(const ElfFile& file, const ElfSection& section) {
    Elf_Scn* handle = elf_getscn(file.handle(), section.index);
    if (GElf_Shdr header{}; gelf_getshdr(handle, &header) != nullptr) {
        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(handle, &header);
    }
}

struct Walk {
    const std::function<std::size_t(Dwarf_Die&, std::size_t)>* visit = nullptr;
    const void* furthest = nullptr;

    void below(Dwarf_Die& parent, std::size_t parent_value, unsigned depth) {
        Dwarf_Die entry{};
        if (depth > deepest_nesting || dwarf_child(&parent, &entry) != 0) {
            return;
        }
        while (entry.addr > furthest) {
            furthest = entry.addr;
            below(entry, (*visit)(entry, parent_value), depth + 1);
            if (dwarf_siblingof(&entry, &entry) != 0) {
                return;
            }
        }
    }
};

}  // namespace

DwarfData::Part::Part(const ElfFile& file)
    : lines{.line = file.contents(file.find_debug_section(".debug_line")),
            .line_strings = file.contents(file.find_debug_section(".debug_line_str")),
            .strings = file.contents(file.find_debug_section(".debug_str"))} {
    for (const ElfSection& section : file.sections()) {
        if (is_never_read(section.name)) {
            hide_from_libdw(file, section);
        } else if (section.name.starts_with(".debug_") && (section.flags & SHF_COMPRESSED) != 0) {
            static_cast<void>(file.contents(&section));  // libdw may not know the compression.
        }
    }
    dwarf.reset(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr));
}

DwarfData::DwarfData(const ElfFile& file, const DebugSearch& search)
    : folder_(folder_of(file)), alternate_file_(find_alternate_file(file, search)), main_(file) {
    if (alternate_file_) {
        alternate_ = Part(*alternate_file_);
    }
    if (main_.dwarf && alternate_.dwarf) {
        dwarf_setalt(main_.dwarf.get(), alternate_.dwarf.get());
    }
}

bool DwarfData::can_read(const Dwarf_Attribute& attribute) const {
    const bool is_in_alternate = attribute.form == DW_FORM_GNU_strp_alt ||
                                 attribute.form == DW_FORM_strp_sup ||
                                 attribute.form == DW_FORM_GNU_ref_alt ||
                                 attribute.form == DW_FORM_ref_sup4 || attribute.form == DW_FORM_ref_sup8;
    return !is_in_alternate || (alternate_.dwarf && dwarf_cu_getdwarf(attribute.cu) == handle());
}

const std::vector<std::string_view>& DwarfData::string_sections(Dwarf* dwarf) {
    const auto [found, is_new] = string_sections_.try_emplace(dwarf);
    Elf* elf = dwarf_getelf(dwarf);
    std::size_t names = 0;
    if (!is_new || elf_getshdrstrndx(elf, &names) != 0) {
        return found->second;
    }
    GElf_Shdr header{};
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
        const char* name =
            gelf_getshdr(section, &header) != nullptr ? elf_strptr(elf, names, header.sh_name) : nullptr;
        const Elf_Data* data =
            name != nullptr && may_hold_strings(name) ? elf_getdata(section, nullptr) : nullptr;
        if (data != nullptr && data->d_buf != nullptr) {
            found->second.emplace_back(static_cast<const char*>(data->d_buf), data->d_size);
        }
    }
    return found->second;
}

std::string_view DwarfData::text(Dwarf_Die& entry, unsigned attribute_name) {
    Dwarf_Attribute attribute{};
    if (dwarf_attr(&entry, attribute_name, &attribute) == nullptr || !can_read(attribute)) {
        return {};
    }
    const auto start = reinterpret_cast<std::uintptr_t>(dwarf_formstring(&attribute));
    for (Dwarf* dwarf : {dwarf_cu_getdwarf(entry.cu), alternate_.dwarf.get()}) {
        for (const std::string_view section : string_sections(dwarf)) {
            const auto offset = start - reinterpret_cast<std::uintptr_t>(section.data());
            if (offset < section.size()) {
                return string_in_table(section, offset);
            }
        }
    }
    return {};
}

std::optional<Dwarf_Die> DwarfData::reference(Dwarf_Die& entry, unsigned attribute_name) const {
    Dwarf_Attribute attribute{};
    Dwarf_Die target{};
    if (dwarf_attr(&entry, attribute_name, &attribute) == nullptr || !can_read(attribute) ||
        dwarf_formref_die(&attribute, &target) == nullptr) {
        return std::nullopt;
    }
    return target;
}

std::optional<std::uint64_t> DwarfData::number(Dwarf_Die& entry, unsigned attribute_name) {
    Dwarf_Attribute attribute{};
    Dwarf_Word value = 0;
    if (dwarf_formudata(dwarf_attr(&entry, attribute_name, &attribute), &value) != 0) {
        return std::nullopt;
    }
    return value;
}

std::string_view DwarfData::split_name(Dwarf_Die& unit) {
    return text(unit, dwarf_hasattr(&unit, DW_AT_dwo_name) != 0 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
}

std::vector<DwarfData::SplitFile> DwarfData::split_files() {
    std::vector<SplitFile> files;
    Dwarf_CU* next = nullptr;
    Dwarf_Die unit{};
    while (dwarf_get_units(handle(), next, &next, nullptr, nullptr, &unit, nullptr) == 0) {
        const std::optional<Dwarf_Die> full = unit.addr != nullptr ? full_unit(unit) : std::nullopt;
        if (full && full->cu != unit.cu) {
            const std::string name(split_name(unit));
            const std::string beside = path_from(folder_, name);
            const std::string as_compiled = path_from(path_from(folder_, text(unit, DW_AT_comp_dir)), name);
            files.push_back({name, open_regular_file(beside) ? beside : as_compiled});
        }
    }
    return files;
}

std::optional<Dwarf_Die> DwarfData::full_unit(Dwarf_Die& unit) {
    std::uint8_t type = 0;
    if (dwarf_cu_info(unit.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr) != 0 ||
        type != DW_UT_skeleton) {
        return unit;
    }
    const std::string_view name = split_name(unit);
    const std::string_view compile_folder = text(unit, DW_AT_comp_dir);
    if (name.empty() || (compile_folder.empty() && dwarf_hasattr(&unit, DW_AT_comp_dir) != 0)) {
        return std::nullopt;
    }
    // These are the two paths that libdw tries. It compares the id itself.
    Dwarf_Die split{};
    if (is_special_file(path_from(folder_, name)) ||
        is_special_file(path_from(path_from(folder_, compile_folder), name)) ||
        dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr) != 0 ||
        split.addr == nullptr) {
        return std::nullopt;
    }
    skeletons_.emplace(split.cu, unit);
    return split;
}

std::optional<UnitFiles> DwarfData::files_of(const Dwarf_Die& entry) {
    Dwarf_Die unit{};
    if (const auto skeleton = skeletons_.find(entry.cu); skeleton != skeletons_.end()) {
        unit = skeleton->second;
    } else if (dwarf_cu_die(entry.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ==
               nullptr) {
        return std::nullopt;
    }
    const Dwarf* dwarf = dwarf_cu_getdwarf(unit.cu);
    const Part& part = dwarf == handle() ? main_ : alternate_;
    const std::optional<std::uint64_t> offset = number(unit, DW_AT_stmt_list);
    if (!offset || dwarf != part.dwarf.get()) {
        return std::nullopt;
    }
    return UnitFiles{&part.lines, *offset, text(unit, DW_AT_comp_dir)};
}

void walk_entries(Dwarf_Die& root, std::size_t root_value,
                  const std::function<std::size_t(Dwarf_Die&, std::size_t)>& visit) {
    Walk{&visit, root.addr}.below(root, root_value, 0);
}

}  // namespace op
