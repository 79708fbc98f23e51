// Perf maps and jitdump files, and on to the names that a report would give.
#include "daemon/jit/jit_formats.h"
#include "daemon/jit/jit_unwind_tables.h"
#include "daemon/unwind/frame_row.h"
#include "libop/session/generated_code.h"
#include "tests/fuzz/target.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <tuple>

namespace op::fuzz {
namespace {

using Functions = std::vector<ReportedFunction>;

void require_same(const Functions& at_once, const Functions& in_pieces) {
    const auto fields = [](const GeneratedFunction& function) {
        return std::tie(function.start, function.size, function.name, function.moved_from, function.latest);
    };
    require(std::ranges::equal(at_once, in_pieces, {}, fields, fields), "a file reads the same as it grows");
}

void check_names(const Functions& functions) {
    CodeHistory history;
    JitUnwindTables tables;
    for (const ReportedFunction& function : functions) {
        require(function.start + function.size > function.start, "a function has a range");
        require(function.name.size() <= max_jit_name_size, "a name is within its limit");
        history.add(function);
        tables.add(function, function.eh_frame);
        if (const std::optional<FrameEntry> entry = tables.find(function.start, UINT64_MAX)) {
            std::ignore = row_at(*entry, {function.start.value}, x86_architecture(8));
        }
    }
    GeneratedPlaces places;
    for (const GeneratedFunction& asked : std::span(functions).first(std::min(functions.size(), 32UL))) {
        for (const RuntimeAddress address : {asked.start, asked.start + asked.size}) {
            const auto covers = [&](const GeneratedFunction& function) {
                return address >= function.start && address - function.start < function.size;
            };
            const GeneratedFunction* found = history.function_at(address, asked.latest, asked.latest);
            require(found == nullptr || covers(*found), "a name is that of code at the address");
            if (covers(asked) && !asked.name.empty() && std::ranges::count_if(functions, covers) == 1) {
                require(found != nullptr && found->name == asked.name, "the only function there is found");
            }
            require(places.address_at(places.offset_of(address, found)) == address, "a place is found again");
        }
    }
}

void perf_map(std::string_view input) {
    std::string_view whole = input;
    const Functions functions = take_perf_map_lines(whole);

    std::string_view front = input.substr(0, input.size() / 2);
    Functions in_pieces = take_perf_map_lines(front);
    std::string_view back = input.substr(input.size() / 2 - front.size());
    std::ranges::move(take_perf_map_lines(back), std::back_inserter(in_pieces));
    require_same(functions, in_pieces);
    check_names(functions);
}

void jitdump(std::string_view input) {
    const UniqueFd file = file_in_memory(input);
    const Functions functions = JitdumpReader().read(file.get(), input.size(), SIZE_MAX);

    JitdumpReader reader;
    Functions in_pieces =
        reader.read(file_in_memory(input.substr(0, input.size() / 2)).get(), input.size() / 2, SIZE_MAX);
    do {
        std::ranges::move(reader.read(file.get(), input.size(), 2), std::back_inserter(in_pieces));
    } while (reader.has_more());
    require_same(functions, in_pieces);
    check_names(functions);
}

const Target perf_map_target("perf-map", perf_map);
const Target jitdump_target("jitdump", jitdump);

}  // namespace
}  // namespace op::fuzz
