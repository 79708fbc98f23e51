#include "daemon/runtimes/python/python_build.h"

#include "daemon/records/user_registers.h"
#include "libop/elf/eh_frame.h"
#include "libop/elf/exported_symbols.h"
#include "libop/symbols/python_builtins.h"

#include <set>

namespace op {
namespace {

constexpr std::size_t python_3_10_code_size = 176;

/// The minor version, from a PY_VERSION_HEX. 0 unless it is a release of Python 3 or a candidate for one: the
/// structs are not settled before that.
std::uint64_t minor_version(std::uint64_t version) {
    return version >> 24U == 3 && (version & 0xf0U) >= 0xc0 ? version >> 16U & 0xffU : 0;
}

/// From each version's headers. They cannot change within it.
std::optional<opkin_python> fixed_python_layout(std::uint64_t minor) {
    opkin_python python{.first_interpreter = 40,
                        .anchors = OPKIN_CFRAME_BEFORE_GROUP,
                        .object_type = 8,
                        .object_size = 16,
                        .thread_next = 8,
                        .thread_cframe = 56,
                        .frame_instruction = 56,
                        .code_name = 128,
                        .code_file = 112,
                        .code_lines = 136,
                        .bytes_data = 32,
                        .string_length = 16,
                        .string_state = 32,
                        .string_state_shift = 2,
                        .string_ascii_data = 48,
                        .string_compact_data = 72};
    if (minor == 10) {
        python.first_interpreter = 32;
        python.interpreter_threads = 8;
        python.anchors = OPKIN_CFRAME_FOR_EACH_FRAME;
        python.thread_id = 176;
        python.thread_frame = 24;
        python.thread_cframe = 48;
        python.cframe_previous = 8;
        python.frame_previous = 24;
        python.frame_code = 32;
        python.frame_instruction = 96;
        python.code_name = 112;
        python.code_file = 104;
        python.code_first_line = 40;
        python.code_lines = 120;
    } else if (minor == 11) {
        python.interpreter_threads = 16;
        python.thread_id = 152;
        python.cframe_previous = 16;
        python.cframe_frame = 8;
        python.frame_previous = 48;
        python.frame_code = 32;
        python.code_first_line = 72;
        python.code_bytecode = 184;
    } else if (minor == 12) {
        python.interpreter_threads = 72;
        python.thread_id = 136;
        python.cframe_previous = 8;
        python.frame_previous = 8;
        python.frame_owner = 70;
        python.code_first_line = 68;
        python.code_version = 92;
        python.code_bytecode = 192;
        python.string_ascii_data = 40;
        python.string_compact_data = 56;
    } else {
        return std::nullopt;
    }
    return python;
}

/// Which word of _Py_DebugOffsets has each offset in 3.13, 3.14 and 3.15. 0 if none has.
struct PublishedOffset {
    __u8 opkin_python::* member;
    std::array<std::size_t, 3> words;
};

constexpr auto published_offsets = std::to_array<PublishedOffset>({
    {&opkin_python::thread_next, {21, 24, 24}},   {&opkin_python::thread_frame, {23, 26, 26}},
    {&opkin_python::thread_id, {24, 27, 30}},     {&opkin_python::frame_previous, {29, 32, 40}},
    {&opkin_python::frame_code, {30, 33, 41}},    {&opkin_python::frame_instruction, {31, 34, 42}},
    {&opkin_python::frame_owner, {33, 36, 44}},   {&opkin_python::frame_copy_index, {0, 38, 46}},
    {&opkin_python::code_file, {35, 40, 48}},     {&opkin_python::code_name, {37, 42, 50}},
    {&opkin_python::code_lines, {38, 43, 51}},    {&opkin_python::code_first_line, {39, 44, 52}},
    {&opkin_python::code_bytecode, {43, 48, 56}}, {&opkin_python::code_copies, {0, 49, 57}},
    {&opkin_python::object_type, {45, 51, 59}},   {&opkin_python::object_size, {65, 75, 87}},
    {&opkin_python::bytes_data, {66, 76, 88}},    {&opkin_python::string_state, {68, 78, 90}},
    {&opkin_python::string_length, {69, 79, 91}}, {&opkin_python::string_ascii_data, {70, 80, 92}},
});

/// Enough of a struct to have these members.
__u8 bytes_for(std::initializer_list<__u8> members) {
    return static_cast<__u8>(std::min(std::max(members) + 8, UINT8_MAX));
}

}  // namespace

std::optional<opkin_python> published_python_layout(std::string_view debug_offsets) {
    const auto word = [&](std::size_t index) {
        return ByteCursor(debug_offsets.substr(std::min(8 * index, debug_offsets.size()))).number(8);
    };
    const std::uint64_t minor = minor_version(word(1));
    if (!debug_offsets.starts_with("xdebugpy") || minor < 13 || minor > 15) {
        return std::nullopt;
    }
    opkin_python python{.first_interpreter = word(5),
                        .interpreter_next = static_cast<std::uint32_t>(word(8)),
                        .interpreter_threads = static_cast<std::uint32_t>(word(9)),
                        .anchors = OPKIN_ENTRY_FRAME_AFTER_GROUP};
    for (const auto& [member, words] : published_offsets) {
        const std::uint64_t offset = words.at(minor - 13) != 0 ? word(words.at(minor - 13)) : 0;
        if (offset > UINT8_MAX - 7) {
            return std::nullopt;
        }
        python.*member = static_cast<__u8>(offset);
    }
    // These are not published, but follow from those that are.
    const bool is_free_threaded = word(2) != 0;
    python.code_version = static_cast<__u8>(python.code_first_line + 24);
    python.string_compact_data = static_cast<__u8>(python.string_ascii_data + 16);
    python.string_state_shift = is_free_threaded && minor >= 14 ? 8 : 2;
    return python;
}

std::optional<PythonBuild> read_python_build(const ElfFile& image) {
    const ExportedSymbols symbols(image);
    if (symbols["PyEval_EvalCode"].size == 0) {
        return std::nullopt;
    }
    PythonBuild build{.evaluator = symbols["_PyEval_EvalFrameDefault"]};
    build.evaluator_offset = image.offset_of(build.evaluator.start).value_or(FileOffset{});
    const ElfRange runtime = symbols["_PyRuntime"];
    const ElfRange code_type = symbols["PyCode_Type"];
    if (image.machine() != own_machine || image.address_size() != 8 || runtime.size == 0 ||
        code_type.size == 0) {
        return build;
    }
    const auto number_at = [&](ElfAddress address) {
        return ByteCursor(image.bytes_at(address, 8)).number(8);
    };
    // 3.10 has no Py_Version, and is the first to have the other.
    const ElfRange version = symbols["Py_Version"];
    const std::uint64_t minor_without_version = symbols["PyGC_Enable"].size != 0 ? 10 : 0;
    const std::uint64_t minor =
        version.size != 0 ? minor_version(number_at(version.start)) : minor_without_version;
    std::optional<opkin_python> python = minor >= 13
                                             ? published_python_layout(image.bytes_at(runtime.start, 1024))
                                             : fixed_python_layout(minor);
    // A build with other options or patches shows in the size of a code object, tp_basicsize.
    if (!python || number_at(code_type.start + python->object_size + 16) !=
                       (minor == 10 ? python_3_10_code_size : python->code_bytecode)) {
        return build;
    }
    python->first_interpreter += runtime.start.value;
    python->code_type = code_type.start.value;
    python->thread_bytes = bytes_for({python->thread_id, python->thread_frame, python->thread_cframe});
    python->frame_bytes =
        bytes_for({python->frame_instruction, python->frame_owner, python->frame_copy_index});
    python->code_bytes = bytes_for({python->code_name, python->code_lines, python->code_copies});
    build.layout = python;
    return build;
}

std::vector<ElfRange> read_shown_python_functions(const ElfFile& image) {
    std::vector<ElfRange> shown;
    for (const Symbol& builtin : find_python_builtins(image, read_frame_ranges(image))) {
        shown.push_back({builtin.start, builtin.size});
    }
    std::ranges::sort(shown);
    const std::vector<SymbolEntry> entries =
        read_symbol_entries(image, image.find_section_of_type(SHT_SYMTAB));
    // What its training run did not reach, a profile-guided build moves out of the function.
    std::set<std::string> cold_parts;
    for (const SymbolEntry& entry : entries) {
        if (std::ranges::binary_search(shown, entry.start, {}, &ElfRange::start)) {
            cold_parts.insert(std::string(entry.name) + ".cold");
        }
    }
    for (const SymbolEntry& entry : entries) {
        if (entry.name.starts_with("gc_collect_main") || cold_parts.contains(std::string(entry.name))) {
            shown.push_back({entry.start, entry.size});
        }
    }
    std::ranges::sort(shown);
    return shown;
}

}  // namespace op
