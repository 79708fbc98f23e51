#include "tests/unit/daemon/runtimes/toy_jvm.h"

#include "libop/base/text.h"

namespace op::test {

using namespace std::string_view_literals;

void put(std::string& memory, std::uint64_t address, std::string_view bytes) {
    memory.resize(std::max(memory.size(), address + bytes.size()));
    memory.replace(address, bytes.size(), bytes);
}

void put(std::string& memory, std::uint64_t address, std::uint64_t value, std::size_t size) {
    put(memory, address, {reinterpret_cast<const char*>(&value), size});
}

VmTables toy_jvm_tables(std::uint64_t version) {
    VmTables tables{.type_sizes = {{"HeapBlock", 8},
                                   {"nmethod", 0x80},
                                   {"PcDesc", 4},
                                   {"ConstMethod", 0x10},
                                   {"ConstantPool", 8},
                                   {"JVMFlag", 4}}};
    // Each field has two bytes, and follows the one before.
    const auto add = [&](std::string_view type, std::string_view names, std::uint64_t offset = 0) {
        for (const std::string_view name : split(names, ' ')) {
            tables.fields[std::string(type) + std::string(name)] = {std::exchange(offset, offset + 2), 2};
        }
    };
    add("",
        "Abstract_VM_Version::_vm_major_version StubRoutines::_call_stub_return_address CodeCache::_heaps "
        "PerfMemory::_start PerfMemory::_top JVMFlag::flags JVMFlag::numFlags");
    add("", "GrowableArrayBase::_len GrowableArray<int>::_data");
    add("VirtualSpace::", "_low_boundary _high_boundary _high");
    add("CodeHeap::", "_memory _ _ _segmap _log2_segment_size");
    add("", "PerfDataPrologue::entry_offset");
    add("PerfDataEntry::", "entry_length name_offset data_offset");
    add("JVMFlag::", "_name _addr");
    add("", "HeapBlock::Header::_used");
    add("CodeBlob::",
        "_name _size _frame_size _frame_complete_offset _data_offset _code_begin _code_offset _mutable_data "
        "_mutable_data_size _relocation_size");
    add("nmethod::",
        "_method _compile_id _orig_pc_offset _scopes_pcs_offset _stub_offset _nul_chk_table_offset "
        "_handler_table_offset _metadata_offset _dependencies_offset _state",
        0x20);
    if (version <= 22) {
        add("CompiledMethod::", "_scopes_data_begin _deopt_handler_begin _deopt_mh_handler_begin", 0x40);
    } else {
        add("nmethod::",
            "_immutable_data _immutable_data_size _scopes_data_offset _deopt_handler_offset "
            "_deopt_mh_handler_offset",
            0x40);
    }
    add("PcDesc::", "_pc_offset _scope_decode_offset");
    add("ConstMethod::", "_constants _constMethod_size _flags _code_size _name_index");
    add("ConstantPool::", "_pool_holder _source_file_name_index");
    add("Symbol::", "_length _body[0]");
    add("", "Method::_constMethod");
    add("", "Klass::_name");
    return tables;
}

std::string toy_jvm_statics(std::uint64_t version) {
    std::string memory;
    put(memory, 0, version, 2);
    put(memory, 2, "\x00\x04\x10\x00"sv);
    put(memory, 0x10, "\x01\x00\x18\x00"sv);
    put(memory, 0x18, 0x20);
    put(memory, 0x20,
        "\x00\x04\x00\x08\x00\x08\x40\x00\x07\x00"sv);  // Segments of 128 bytes, with their map at 0x40.
    return memory;
}

VmLayout toy_jvm_layout(std::uint64_t version) {
    return read_vm_layout(memory_of(toy_jvm_statics(version)), toy_jvm_tables(version)).value_or(VmLayout{});
}

std::string toy_jvm_memory() {
    std::string memory = toy_jvm_statics(17);
    put(memory, 0x40, "\x00\x01\x00\x01\x02\xff\xff\xff"sv);
    put(memory, toy_method_address, 0x110);
    put(memory, 0x110, "\x40\x01\x04\x00\x01\x00\x08\x00\x01\x00"sv);  // It has 8 bytecodes.
    put(memory, 0x128, "\xff\x00\x14\x21\x00"sv);                      // Line 10, and from the fifth, 11.
    put(memory, 0x140, "\x60\x01\x02\x00"sv);
    put(memory, 0x150, 0x170);
    put(memory, 0x158, 0x180);
    put(memory, 0x160, 0x190);
    put(memory, 0x170, "\x04\x00hash"sv);
    put(memory, 0x180, "\x09\x00Pool.java"sv);
    put(memory, 0x190, "\x08\x00\x61/b/Pool"sv);
    put(memory, 0x1a0, "nmethod\0"sv);

    put(memory, 0x500, 1);
    put(memory, 0x508, "\xa0\x01\xc8\x00\x04\x00\x00\x00\xa0\x00\x88\x05"sv);
    put(memory, 0x528, "\x00\x01\x07\x00\x00\x00\xb8\x00\xa0\x00\xc8\x00\xc8\x00\xa0\x00\xc0\x00"sv);
    put(memory, 0x548, 0x5b0, 2);
    put(memory, 0x588, "\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\xeb\xf2"sv);  // A loop.
    put(memory, 0x5a8, toy_method_address);
    put(memory, 0x5b1, "\x00\x01\x01\x01\x01\x06"sv);  // Bytecode 5, inlined at bytecode 0.
    put(memory, 0x5c0, "\x02\x00\x04\x00\x14\x00\x01\x00"sv);
    memory.resize(0x600);
    return memory;
}

}  // namespace op::test
