#include "daemon/runtimes/jvm/code_blob.h"

#include "daemon/runtimes/jvm/packed_numbers.h"

namespace op {
namespace {

constexpr std::uint64_t max_blob_size = std::uint64_t{16} << 20U;
constexpr std::uint64_t max_part_size = std::uint64_t{2} << 20U;

/// The start of the block that holds an address, or 0.
std::uint64_t find_block(const ProcessMemory& memory, const CodeHeap& heap, std::uint64_t address) {
    constexpr std::uint8_t unused = 0xff;
    constexpr std::uint64_t window = 1024;
    std::uint64_t segment = (address - heap.start) / heap.segment_size;
    for (int reads = 0; reads < 256; ++reads) {
        const std::uint64_t first = segment - std::min(segment, window - 1);
        const std::string map = memory.bytes(heap.segment_map + first, segment + 1 - first);
        while (segment >= first) {
            const auto back =
                segment - first < map.size() ? static_cast<std::uint8_t>(map[segment - first]) : unused;
            if (back == unused || back > segment) {
                return 0;
            }
            if (back == 0) {
                return heap.start + segment * heap.segment_size;
            }
            segment -= back;
        }
    }
    return 0;
}

/// With what would be an nmethod's fields. Empty if the block is free.
std::string read_blob_header(const ProcessMemory& memory, const VmLayout& vm, std::uint64_t block) {
    const std::string bytes = memory.bytes(block, vm.heap_block.size + vm.nmethod.size);
    return vm.heap_block.used.in(bytes) != 0 ? bytes.substr(std::min(vm.heap_block.size, bytes.size())) : "";
}

std::array<std::uint64_t, 3> identity_of(std::string_view header, const VmLayout& vm, CodeBlob::Kind kind) {
    return {vm.blob.name.in(header), vm.blob.size.in(header),
            kind == CodeBlob::Kind::compiled ? vm.nmethod.compile_id.in(header) : 0};
}

constexpr auto code_offset_of = &std::pair<std::uint32_t, std::uint32_t>::first;

using Bounds = std::pair<std::uint64_t, std::uint64_t>;

/// Where an nmethod has its debug data.
struct NmethodParts {
    Bounds pc_descs;
    Bounds scopes;
    Bounds metadata;
    Bounds null_checks;
};

NmethodParts find_parts(std::uint64_t blob, std::string_view header, const VmLayout& vm) {
    const auto& field = vm.nmethod;
    if (!field.immutable_data) {
        const std::uint64_t scopes = field.scopes_data_begin.in(header);
        const std::uint64_t pc_descs = blob + field.scopes_pcs_offset.in(header);
        return {{pc_descs, blob + field.dependencies_offset.in(header)},
                {scopes, pc_descs},
                {blob + field.metadata_offset.in(header), scopes},
                {blob + field.nul_chk_table_offset.in(header), blob + vm.blob.size.in(header)}};
    }
    const std::uint64_t data = field.immutable_data.in(header);
    const std::uint64_t scopes = data + field.scopes_data_offset.in(header);
    const std::uint64_t apart = vm.blob.mutable_data.in(header);
    return {
        {data + field.scopes_pcs_offset.in(header), scopes},
        {scopes, data + field.immutable_data_size.in(header)},
        vm.blob.mutable_data
            ? Bounds{apart + vm.blob.relocation_size.in(header), apart + vm.blob.mutable_data_size.in(header)}
            : Bounds{blob + vm.blob.data_offset.in(header) + field.metadata_offset.in(header),
                     blob + vm.blob.size.in(header)},
        {data + field.nul_chk_table_offset.in(header), data + field.handler_table_offset.in(header)}};
}

void read_nmethod(const ProcessMemory& memory, const VmLayout& vm, std::string_view header, CodeBlob& blob) {
    const std::uint64_t base = blob.start + vm.heap_block.size;
    const auto read = [&](Bounds bounds) {
        return bounds.second - bounds.first <= max_part_size
                   ? memory.bytes(bounds.first, bounds.second - bounds.first)
                   : "";
    };
    const auto address_of = [&](VmField pointer, VmField offset) {
        return pointer ? pointer.in(header) : base + offset.in(header);
    };
    blob.code_start = address_of(vm.blob.code_begin, vm.blob.code_offset);
    blob.code = read({blob.code_start, base + vm.blob.data_offset.in(header)});
    blob.frame_complete = blob.code_start + vm.blob.frame_complete_offset.in(header);
    blob.stubs_start = base + vm.nmethod.stub_offset.in(header);
    blob.deopt_handlers = {address_of(vm.nmethod.deopt_handler_begin, vm.nmethod.deopt_handler_offset),
                           address_of(vm.nmethod.deopt_mh_handler_begin, vm.nmethod.deopt_mh_handler_offset)};
    blob.original_address_slot = vm.nmethod.orig_pc_offset.in(header);

    const NmethodParts parts = find_parts(base, header, vm);
    const std::string pc_descs = read(parts.pc_descs);
    for (ByteCursor rest(pc_descs); !rest.empty();) {
        const std::string_view one = rest.take(vm.pc_desc.size);
        if (vm.pc_desc.scope_decode_offset.in(one) != 0) {
            blob.scope_offsets.emplace_back(vm.pc_desc.pc_offset.in(one),
                                            vm.pc_desc.scope_decode_offset.in(one));
        }
    }
    std::ranges::sort(blob.scope_offsets);
    const std::string null_checks = read(parts.null_checks);
    ByteCursor table(null_checks);
    for (std::uint64_t count = table.number(4); count != 0 && !table.empty(); --count) {
        const std::uint64_t load = table.number(4);
        blob.null_checks.emplace_back(load, table.number(4));
    }
    std::ranges::sort(blob.null_checks);
    blob.scope_data = read(parts.scopes);
    const std::string metadata = read(parts.metadata);
    blob.metadata = {vm.nmethod.method.in(header)};
    for (ByteCursor rest(metadata); !rest.empty();) {
        blob.metadata.push_back(rest.number(8));
    }
    blob.methods.resize(blob.metadata.size());
}

}  // namespace

std::shared_ptr<const CodeBlob> CodeBlob::read(const ProcessMemory& memory, const VmLayout& vm,
                                               std::uint64_t address) {
    constexpr std::uint64_t max_frame_words = 65536;
    const CodeHeap* heap = vm.heap_at(address);
    auto blob = std::make_shared<CodeBlob>();
    blob->start = heap != nullptr ? find_block(memory, *heap, address) : 0;
    const std::string header = read_blob_header(memory, vm, blob->start);
    blob->end = blob->start + vm.heap_block.size + std::min(vm.blob.size.in(header), max_blob_size);
    blob->function = {
        .name = memory.c_string(vm.blob.name.in(header), 128), .file = "[jvm]", .is_library = true};
    if (blob->function.name.empty() || address >= blob->end) {
        return nullptr;
    }
    const std::uint64_t frame_words = vm.blob.frame_size.in(header);
    blob->frame_size = frame_words <= max_frame_words ? 8 * frame_words : 0;
    if (blob->function.name.starts_with("StubRoutines")) {
        blob->function.name = "StubRoutines";  // Each version divides them in its own way.
    } else if (blob->function.name == "Interpreter") {
        blob->kind = Kind::interpreter;
        blob->function.file = "[jvm interpreter]";
        blob->function.hint =
            "the Java methods that were interpreted are shown only as Interpreter, as naming them needs "
            "call stacks: record with 'operf -g' or 'opcontrol --callgraph=DEPTH'";
    } else if (blob->function.name == "nmethod" || blob->function.name == "native nmethod") {
        // Its header is written before its tables, which until then hold what other code left there.
        constexpr std::uint64_t not_installed = 0xff;
        if (vm.nmethod.state.in(header) == not_installed) {
            return nullptr;
        }
        blob->kind = Kind::compiled;
        read_nmethod(memory, vm, header, *blob);
    }
    blob->identity = identity_of(header, vm, blob->kind);
    return blob->is_still_there(memory, vm) ? blob : nullptr;
}

bool CodeBlob::is_still_there(const ProcessMemory& memory, const VmLayout& vm) const {
    return identity_of(read_blob_header(memory, vm, start), vm, kind) == identity;
}

std::uint32_t CodeBlob::scope_at(std::uint64_t address) const {
    const auto found = std::ranges::lower_bound(scope_offsets, address - code_start, {}, code_offset_of);
    return found != scope_offsets.end() && found->first == address - code_start ? found->second : 0;
}

std::uint64_t CodeBlob::point_before(std::uint64_t address) const {
    const auto found = std::ranges::lower_bound(scope_offsets, address - code_start, {}, code_offset_of);
    return code_start + (found != scope_offsets.begin() ? found[-1].first : 0);
}

std::uint64_t CodeBlob::null_handler_of(std::uint64_t address) const {
    const auto found = std::ranges::lower_bound(null_checks, address - code_start, {}, code_offset_of);
    return found != null_checks.end() && found->first == address - code_start ? code_start + found->second
                                                                              : 0;
}

std::uint32_t CodeBlob::scope_after(std::uint64_t address) const {
    const auto found = std::ranges::upper_bound(scope_offsets, address - code_start, {}, code_offset_of);
    return found != scope_offsets.end() ? found->second : 0;
}

std::vector<JavaScope> CodeBlob::decode_scopes(std::size_t offset, const VmLayout& vm) const {
    constexpr std::size_t max_depth = 256;
    std::vector<JavaScope> scopes;
    while (offset != 0) {
        ByteCursor scope(std::string_view(scope_data).substr(std::min(offset, scope_data.size())));
        offset = take_packed(scope, vm.version);
        const std::size_t method = take_packed(scope, vm.version);
        // A method's entry has the index -1.
        scopes.push_back({method, std::max(take_packed(scope, vm.version), 1U) - 1});
        if (scope.failed() || method == 0 || method >= metadata.size() || scopes.size() > max_depth) {
            return {};
        }
    }
    return scopes;
}

}  // namespace op
