#include "daemon/runtimes/jvm/java_method.h"

#include "daemon/runtimes/jvm/packed_numbers.h"
#include "libop/base/text.h"

#include <fmt/format.h>

namespace op {
namespace {

/// Empty if it does not look like a name.
std::string read_symbol(const ProcessMemory& memory, const VmLayout& vm, std::uint64_t symbol) {
    constexpr std::size_t max_size = 1024;
    const std::size_t size = vm.symbol_length.at(memory, symbol);
    const std::string text = size <= max_size ? memory.bytes(symbol + vm.symbol_body.offset, size) : "";
    return std::ranges::none_of(text, [](unsigned char letter) { return letter < ' '; }) ? text : "";
}

auto decode_java_lines(ByteCursor table, std::uint64_t vm_version) {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> lines;
    std::uint32_t index = 0;
    std::uint32_t line = 0;
    for (std::uint32_t head = table.byte(); head != 0; head = table.byte()) {
        index += head == 0xff ? take_packed_signed(table, vm_version) : head >> 3U;
        line += head == 0xff ? take_packed_signed(table, vm_version) : head & 7U;
        lines.emplace_back(index, line);
    }
    std::ranges::sort(lines);
    return lines;
}

bool is_java_library(std::string_view class_name) {
    return std::ranges::any_of(std::array{"java/", "javax/", "jdk/", "sun/"},
                               [&](std::string_view package) { return class_name.starts_with(package); });
}

}  // namespace

std::string java_class_name(std::string_view internal_name) {
    std::string name(internal_name.substr(0, internal_name.rfind("+0x")));
    constexpr std::string_view lambda = "$$Lambda";
    if (const std::size_t at = name.rfind(lambda);
        at != std::string::npos && name.size() != internal_name.size()) {
        name.resize(at + lambda.size());
    }
    std::ranges::replace(name, '/', '.');
    return name;
}

std::shared_ptr<const JavaMethod> JavaMethod::read(const ProcessMemory& memory, const VmLayout& vm,
                                                   std::uint64_t address) {
    constexpr std::uint64_t has_line_table = 1;
    constexpr std::size_t max_table_size = 32768;
    const std::uint64_t constant_part = vm.method_const_method.at(memory, address);
    const std::string header = memory.bytes(constant_part, vm.const_method.size);
    const std::uint64_t pool_address = vm.const_method.constants.in(header);
    const std::string pool = memory.bytes(pool_address, vm.constant_pool.size);
    const auto constant = [&](std::uint64_t index) {
        return index != 0
                   ? read_symbol(memory, vm, memory.number(pool_address + vm.constant_pool.size + 8 * index))
                   : "";
    };
    const std::string name = constant(vm.const_method.name_index.in(header));
    const std::string holder =
        read_symbol(memory, vm, vm.klass_name.at(memory, vm.constant_pool.pool_holder.in(pool)));
    if (name.empty() || holder.empty()) {
        return nullptr;
    }
    const std::string file = constant(vm.constant_pool.source_file_name_index.in(pool));
    const std::string package = holder.substr(0, holder.rfind('/') + 1);
    auto method = std::make_shared<JavaMethod>(
        JavaMethod{address,
                   address + 1,
                   constant_part + vm.const_method.size,
                   vm.const_method.code_size.in(header),
                   {.name = fmt::format("{}.{}", java_class_name(holder), name),
                    .file = file.empty() ? "[no source]" : fmt::format("{}{}", package, base_name(file)),
                    .is_library = is_java_library(holder)}});
    if (!file.empty() && (vm.const_method.flags.in(header)&has_line_table) != 0) {
        const std::uint64_t table = method->bytecode + method->bytecode_size;
        const std::uint64_t room = constant_part + 8 * vm.const_method.whole_size.in(header)-table;
        method->lines =
            decode_java_lines(ByteCursor(memory.bytes(table, std::min(room, max_table_size))), vm.version);
    }
    return method;
}

bool JavaMethod::is_still_there(const ProcessMemory& memory, const VmLayout& vm) const {
    const std::shared_ptr<const JavaMethod> now = read(memory, vm, start);
    return now && now->bytecode == bytecode && now->function.name == function.name && now->lines == lines;
}

std::uint32_t JavaMethod::line_of(std::uint64_t index) const {
    if (index >= bytecode_size) {
        return lines.size() == 1 ? lines.front().second : 0;
    }
    const auto after = std::ranges::upper_bound(lines, index, {}, [](const auto& row) { return row.first; });
    return after != lines.begin() ? after[-1].second : 0;
}

}  // namespace op
