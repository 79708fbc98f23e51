// Where one running JVM keeps its code and its methods.
#pragma once

#include "daemon/runtimes/jvm/vm_tables.h"

#include <optional>

namespace op {

/// One part of the code cache. It is cut into segments, and a map leads from each to the start of its block.
struct CodeHeap {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t segment_map = 0;
    std::uint64_t segment_size = 0;
    VmField used_end;  ///< Of what has ever been in use.
};

/// The fields are named as in HotSpot. Those that not every version has say so.
struct VmLayout {
    [[nodiscard]] const CodeHeap* heap_at(std::uint64_t address) const;

    std::uint64_t version = 0;
    std::vector<CodeHeap> heaps;
    std::uint64_t call_stub_return = 0;  ///< Where Java code returns to C++.
    VmField call_stub_return_variable;   ///< It can be read for as long as the JVM lives.
    bool describes_all_code = false;     ///< -XX:+DebugNonSafepoints

    struct {
        VmField start, top, entry_offset, entry_length, name_offset, data_offset;
    } perf_data;

    struct {
        std::uint64_t size = 0;
        VmField used;
    } heap_block;

    struct {
        VmField name, size, frame_size, frame_complete_offset, data_offset;
        VmField code_begin;                                        ///< Up to JDK 22.
        VmField code_offset;                                       ///< From JDK 23.
        VmField mutable_data, mutable_data_size, relocation_size;  ///< From JDK 25.
    } blob;

    struct {
        std::uint64_t size = 0;
        VmField method, compile_id, state, orig_pc_offset, scopes_pcs_offset, stub_offset,
            nul_chk_table_offset, handler_table_offset;
        VmField metadata_offset;  ///< Up to JDK 24.
        /// Up to JDK 22.
        VmField scopes_data_begin, dependencies_offset, deopt_handler_begin, deopt_mh_handler_begin;
        /// From JDK 23.
        VmField immutable_data, immutable_data_size, scopes_data_offset, deopt_handler_offset,
            deopt_mh_handler_offset;
    } nmethod;

    struct {
        std::uint64_t size = 0;
        VmField pc_offset, scope_decode_offset;
    } pc_desc;

    struct {
        std::uint64_t size = 0;
        VmField constants, whole_size, flags, code_size, name_index;
    } const_method;

    struct {
        std::uint64_t size = 0;
        VmField pool_holder, source_file_name_index;
    } constant_pool;

    VmField method_const_method, klass_name, symbol_length, symbol_body;
};

/// Empty for a version that we do not know, and until the JVM has made its first code.
[[nodiscard]] std::optional<VmLayout> read_vm_layout(const ProcessMemory& memory, const VmTables& tables);

}  // namespace op
