#include "daemon/kernel/bpf_programs.h"

#include "daemon/images/image.h"
#include "libop/base/text.h"
#include "libop/images/image_store.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

template <class T>
std::uint64_t address_of(std::vector<T>& items) {
    return reinterpret_cast<std::uintptr_t>(items.data());
}

struct ProgramCode {
    bpf_prog_info info{};
    std::vector<std::uint64_t> starts;
    std::vector<std::uint32_t> sizes;
    std::vector<bpf_func_info> types;
};

std::optional<ProgramCode> read_program(std::uint32_t id) {
    const UniqueFd program{bpf_prog_get_fd_by_id(id)};
    bpf_prog_info counts{};
    std::uint32_t size = sizeof counts;
    if (!program || bpf_obj_get_info_by_fd(program.get(), &counts, &size) != 0 ||
        counts.nr_jited_ksyms != counts.nr_jited_func_lens) {
        return std::nullopt;
    }
    ProgramCode code;
    code.starts.resize(code.info.nr_jited_ksyms = counts.nr_jited_ksyms);
    code.sizes.resize(code.info.nr_jited_func_lens = counts.nr_jited_func_lens);
    code.types.resize(code.info.nr_func_info = counts.nr_func_info);
    code.info.func_info_rec_size = sizeof(bpf_func_info);
    code.info.jited_ksyms = address_of(code.starts);
    code.info.jited_func_lens = address_of(code.sizes);
    code.info.func_info = address_of(code.types);
    size = sizeof code.info;
    return bpf_obj_get_info_by_fd(program.get(), &code.info, &size) == 0 ? std::optional(std::move(code))
                                                                         : std::nullopt;
}

/// The program's own name is cut to 15 bytes. Its BTF has the whole of each function's.
std::vector<std::string> function_names(const ProgramCode& code) {
    const std::unique_ptr<btf, decltype(&btf__free)> types{
        code.info.btf_id != 0 ? btf__load_from_kernel_by_id(code.info.btf_id) : nullptr, btf__free};
    std::vector<std::string> names;
    for (std::size_t i = 0; i < code.starts.size(); ++i) {
        const btf_type* type =
            types && i < code.types.size() ? btf__type_by_id(types.get(), code.types[i].type_id) : nullptr;
        const char* name = type != nullptr ? btf__name_by_offset(types.get(), type->name_off) : nullptr;
        const std::string plain_name = i == 0 ? code.info.name : fmt::format("F{}", i);
        names.emplace_back(name != nullptr ? name : plain_name);
    }
    return names;
}

std::vector<Mapping> map_program(const ProgramCode& code) {
    const std::vector<std::string> names = function_names(code);
    const std::string tag = to_hex({reinterpret_cast<const char*>(code.info.tag), sizeof code.info.tag});
    const Nanoseconds loaded =
        code.info.load_time - std::min<Nanoseconds>(code.info.load_time, boot_time_of(0));
    MappedImage image;
    std::vector<Symbol> symbols;
    std::vector<Mapping> mappings;
    // Its functions are put end to end, so that it is the same image wherever the kernel has loaded them.
    std::uint64_t offset = 0;
    for (std::size_t i = 0; i < names.size() && code.starts[i] != 0; offset += code.sizes[i++]) {
        const RuntimeAddress start{code.starts[i]};
        image.info = {.kind = ImageKind::kernel,
                      .path = fmt::format("[bpf:{}]", names[0].empty() ? tag : names[0])};
        // In the form that kallsyms and perf give them.
        symbols.push_back({ElfAddress{offset}, code.sizes[i],
                           fmt::format("bpf_prog_{}{}{}", tag, names[i].empty() ? "" : "_", names[i])});
        mappings.push_back({start, start + code.sizes[i], FileOffset{offset}, nullptr, loaded});
    }
    image.symbol_table = encode_symbols(symbols);
    const ImageRef shared = share_image(std::move(image));
    for (Mapping& mapping : mappings) {
        mapping.image = shared;
    }
    return mappings;
}

}  // namespace

void BpfPrograms::refresh() {
    std::map<std::uint32_t, std::vector<Mapping>> loaded;
    bool has_changed = false;
    for (std::uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;) {
        if (auto known = by_id_.extract(id)) {
            loaded.insert(std::move(known));
        } else {
            const std::optional<ProgramCode> code = read_program(id);
            loaded[id] = code ? map_program(*code) : std::vector<Mapping>{};
            has_changed = true;
        }
    }
    has_changed |= !by_id_.empty();
    by_id_ = std::move(loaded);
    if (has_changed) {
        code_ = {};
        for (const auto& [id, mappings] : by_id_) {
            std::ranges::for_each(mappings, [this](const Mapping& mapping) { code_.add(mapping); });
        }
    }
}

}  // namespace op
