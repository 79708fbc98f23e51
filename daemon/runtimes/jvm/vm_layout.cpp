#include "daemon/runtimes/jvm/vm_layout.h"

#include <algorithm>

namespace op {
namespace {

/// Looks up names, and notes whether any that is needed is missing.
class Lookup {
public:
    explicit Lookup(const VmTables& tables) : tables_(&tables) {}

    [[nodiscard]] VmField optional(const std::string& name) const {
        const auto found = tables_->fields.find(name);
        return found != tables_->fields.end() ? found->second : VmField{};
    }
    /// `other_name` is the one that it has in other versions.
    VmField operator()(const std::string& name, const std::string& other_name = "") {
        const VmField field = optional(name) ? optional(name) : optional(other_name);
        is_complete_ &= static_cast<bool>(field);
        return field;
    }
    std::uint64_t size_of(const std::string& type) {
        constexpr std::uint64_t max_size = 1024;
        const auto found = tables_->type_sizes.find(type);
        const std::uint64_t size = found != tables_->type_sizes.end() ? found->second : 0;
        is_complete_ &= size != 0 && size <= max_size;
        return size;
    }
    [[nodiscard]] bool is_complete() const { return is_complete_; }

private:
    const VmTables* tables_;
    bool is_complete_ = true;
};

std::vector<CodeHeap> read_heaps(const ProcessMemory& memory, Lookup& field) {
    constexpr std::uint64_t max_heaps = 8;
    const std::uint64_t list = field("CodeCache::_heaps").at(memory);
    const std::uint64_t count = std::min(field("GrowableArrayBase::_len").at(memory, list), max_heaps);
    const std::uint64_t items = field("GrowableArray<int>::_data").at(memory, list);
    std::vector<CodeHeap> heaps;
    for (std::uint64_t index = 0; index < count; ++index) {
        const std::uint64_t heap = memory.number(items + 8 * index);
        const std::uint64_t space = heap + field("CodeHeap::_memory").offset;
        const VmField low = field("VirtualSpace::_low_boundary");
        heaps.push_back({low.at(memory, space),
                         field("VirtualSpace::_high_boundary").at(memory, space),
                         low.at(memory, heap + field("CodeHeap::_segmap").offset),
                         std::uint64_t{1} << field("CodeHeap::_log2_segment_size").at(memory, heap) % 16,
                         {space + field("VirtualSpace::_high").offset, 8}});
    }
    return heaps;
}

bool is_flag_set(const ProcessMemory& memory, Lookup& field, std::string_view name) {
    constexpr std::uint64_t max_flags = 4096;
    const std::uint64_t size = std::min<std::uint64_t>(field.size_of("JVMFlag"), 64);
    const std::string flags = memory.bytes(field("JVMFlag::flags").at(memory),
                                           size * std::min(field("JVMFlag::numFlags").at(memory), max_flags));
    for (ByteCursor rest(flags); !rest.empty();) {
        const std::string_view flag = rest.take(size);
        if (memory.c_string(field("JVMFlag::_name").in(flag), name.size() + 1) == name) {
            return memory.number(field("JVMFlag::_addr").in(flag), 1) != 0;
        }
    }
    return false;
}

void find_code_fields(Lookup& field, VmLayout& vm) {
    vm.heap_block = {field.size_of("HeapBlock"), field("HeapBlock::Header::_used")};
    vm.blob = {field("CodeBlob::_name"), field("CodeBlob::_size"), field("CodeBlob::_frame_size"),
               field("CodeBlob::_frame_complete_offset"), field("CodeBlob::_data_offset")};
    vm.nmethod = {field.size_of("nmethod"),
                  field("nmethod::_method", "CompiledMethod::_method"),
                  field("nmethod::_compile_id"),
                  {field("nmethod::_state").offset, 1},
                  field("nmethod::_orig_pc_offset"),
                  field("nmethod::_scopes_pcs_offset"),
                  field("nmethod::_stub_offset"),
                  field("nmethod::_nul_chk_table_offset"),
                  field("nmethod::_handler_table_offset")};
    vm.pc_desc = {field.size_of("PcDesc"), field("PcDesc::_pc_offset"),
                  field("PcDesc::_scope_decode_offset")};
    if (vm.version <= 22) {
        vm.blob.code_begin = field("CodeBlob::_code_begin");
        vm.nmethod.scopes_data_begin = field("CompiledMethod::_scopes_data_begin");
        vm.nmethod.dependencies_offset = field("nmethod::_dependencies_offset");
        vm.nmethod.deopt_handler_begin = field("CompiledMethod::_deopt_handler_begin");
        vm.nmethod.deopt_mh_handler_begin = field("CompiledMethod::_deopt_mh_handler_begin");
    } else {
        vm.blob.code_offset = field("CodeBlob::_code_offset");
        vm.nmethod.immutable_data = field("nmethod::_immutable_data");
        vm.nmethod.immutable_data_size = field("nmethod::_immutable_data_size");
        vm.nmethod.scopes_data_offset = field("nmethod::_scopes_data_offset");
        vm.nmethod.deopt_handler_offset = field("nmethod::_deopt_handler_offset");
        vm.nmethod.deopt_mh_handler_offset = field("nmethod::_deopt_mh_handler_offset");
    }
    if (vm.version <= 24) {
        vm.nmethod.metadata_offset = field("nmethod::_metadata_offset");
    } else {
        vm.blob.mutable_data = field("CodeBlob::_mutable_data");
        vm.blob.mutable_data_size = field("CodeBlob::_mutable_data_size");
        vm.blob.relocation_size = field("CodeBlob::_relocation_size");
    }
}

void find_method_fields(Lookup& field, VmLayout& vm) {
    vm.const_method = {field.size_of("ConstMethod"),
                       field("ConstMethod::_constants"),
                       field("ConstMethod::_constMethod_size"),
                       field("ConstMethod::_flags", "ConstMethod::_flags._flags"),
                       field("ConstMethod::_code_size"),
                       field("ConstMethod::_name_index")};
    vm.constant_pool = {field.size_of("ConstantPool"), field("ConstantPool::_pool_holder"),
                        field("ConstantPool::_source_file_name_index")};
    vm.method_const_method = field("Method::_constMethod");
    vm.klass_name = field("Klass::_name");
    vm.symbol_length = field("Symbol::_length");
    vm.symbol_body = field("Symbol::_body[0]");
}

}  // namespace

const CodeHeap* VmLayout::heap_at(std::uint64_t address) const {
    const auto found = std::ranges::find_if(
        heaps, [&](const CodeHeap& heap) { return heap.start <= address && address < heap.end; });
    return found != heaps.end() ? &*found : nullptr;
}

std::optional<VmLayout> read_vm_layout(const ProcessMemory& memory, const VmTables& tables) {
    Lookup field(tables);
    VmLayout vm{.version = field("Abstract_VM_Version::_vm_major_version").at(memory)};
    // This is set after the heaps have been made.
    vm.call_stub_return_variable = field("StubRoutines::_call_stub_return_address");
    vm.call_stub_return = vm.call_stub_return_variable.at(memory);
    vm.heaps = read_heaps(memory, field);
    vm.perf_data = {field("PerfMemory::_start"),
                    field("PerfMemory::_top"),
                    field("PerfDataPrologue::entry_offset"),
                    field("PerfDataEntry::entry_length"),
                    field("PerfDataEntry::name_offset"),
                    field("PerfDataEntry::data_offset")};
    vm.describes_all_code = is_flag_set(memory, field, "DebugNonSafepoints");
    find_code_fields(field, vm);
    find_method_fields(field, vm);
    // The tables say where fields are, but not how frames are laid out or debug data is packed.
    const bool is_known = vm.version >= 17 && vm.version <= 25 && field.is_complete();
    return is_known && vm.heap_at(vm.call_stub_return) != nullptr ? std::optional(std::move(vm))
                                                                  : std::nullopt;
}

}  // namespace op
