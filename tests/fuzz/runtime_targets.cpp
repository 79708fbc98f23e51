// What is read from a Python or a Java process, which may hold anything.
#include "daemon/runtimes/jvm/code_blob.h"
#include "daemon/runtimes/jvm/safepoints.h"
#include "daemon/runtimes/jvm/vm_counters.h"
#include "daemon/runtimes/python/python_build.h"
#include "daemon/runtimes/python/python_code.h"
#include "daemon/runtimes/python/python_groups.h"
#include "tests/fuzz/target.h"
#include "tests/unit/daemon/runtimes/python_walker.h"
#include "tests/unit/daemon/runtimes/toy_jvm.h"

#include <ranges>

namespace op::fuzz {
namespace {

void check_python_code(std::string_view record) {
    for (const bool is_3_10 : {false, true}) {
        PythonCode code(record);
        require(code.function().name.size() <= 2 * sizeof(opkin_python_code::name) + 3,
                "a name is within its limit");
        require(code.line_of(INT32_MAX, is_3_10) == 0, "no line is given past the end of the table");
        require(std::ranges::is_sorted(decode_python_lines(record, 1, is_3_10), {}, &PythonLine::end),
                "lines are in order");
    }
}

void check_python_groups(const test::PythonWalk& walk, opkin_python_anchors anchors,
                         std::string_view native) {
    std::vector<PythonGroup> groups;
    group_python_frames({.python_frames = walk.frames, .python_flags = walk.flags}, anchors, groups);
    std::vector<UserFrame> frames;
    for (const char byte : native) {
        frames.push_back({.line = static_cast<std::uint8_t>(byte) % 2U,
                          .stack_pointer = static_cast<std::uint8_t>(byte) * std::uint64_t{16}});
    }
    WalkEnd end{native.size() % 2 == 0 ? std::optional(Counter::truncated_window) : std::nullopt};
    if (place_python_groups(groups, frames, end, [](const UserFrame& frame) { return frame.line != 0; })) {
        require(std::ranges::is_sorted(groups, {}, &PythonGroup::host), "groups keep their order");
        require(groups.empty() || groups.back().host < frames.size(), "a group's host is a frame");
    }
}

/// The parts are a layout, the process's memory, and a native stack.
void python(std::string_view input) {
    const Parts parts(input, 3);
    opkin_python layout{};
    std::copy_n(parts[0].data(), std::min(parts[0].size(), sizeof layout), reinterpret_cast<char*>(&layout));
    const test::PythonWalk walk = test::PythonWalker(layout).walk(parts[1], 1);
    require(walk.frames.size() <= OPKIN_MAX_PYTHON_FRAMES, "a stack is within its limit");
    std::ranges::for_each(walk.code | std::views::take(8), check_python_code);
    check_python_groups(walk, static_cast<opkin_python_anchors>(layout.anchors % 3), parts[2]);
    check_python_code(parts[1]);
    std::ignore = published_python_layout(parts[1]);
}

/// The input is the process's memory.
void jvm(std::string_view input) {
    const ProcessMemory memory = test::memory_of(input);
    std::map<std::string, std::uint64_t> symbols;
    for (const std::string& name : VmTables::symbol_names()) {
        symbols[name] = 8 * symbols.size();
    }
    std::ignore = read_vm_layout(memory, VmTables::read(memory, symbols));
    for (const std::uint64_t version : {17U, 25U}) {
        const VmLayout vm = test::toy_jvm_layout(version);
        std::ignore = read_vm_layout(memory, test::toy_jvm_tables(version));
        VmCounters().update(memory, vm);
        const std::uint64_t address = test::toy_code_address;
        if (const auto method = JavaMethod::read(memory, vm, test::toy_method_address)) {
            require(method->is_still_there(memory, vm), "a method reads the same twice");
            std::ignore = method->line_of(3);
        }
        if (const auto blob = CodeBlob::read(memory, vm, address)) {
            require(blob->start <= address && address < blob->end, "a blob holds the address");
            const NearSafepoints near = find_near_safepoints(*blob, address);
            for (const std::uint32_t offset : {near.last, near.next, blob->scope_after(address)}) {
                for (const JavaScope& scope : blob->decode_scopes(offset, vm)) {
                    require(scope.method < blob->methods.size(), "a scope's method is in the table");
                }
            }
        }
    }
}

const Target python_target("python", python);
const Target jvm_target("jvm", jvm);

}  // namespace
}  // namespace op::fuzz
