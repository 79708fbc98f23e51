#include "libop/oprofile/oprofile_file.h"

#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

namespace op {
namespace {

constexpr std::string_view magic = "DAE\n";
constexpr std::uint32_t oldest_version = 0x11;
constexpr std::uint32_t newest_version = 0x13;
constexpr std::uint64_t min_capacity = 128;
constexpr std::size_t bucket_size = 4;

/// These offsets are the same on every machine.
namespace at {
constexpr std::size_t version = 4;
constexpr std::size_t cpu_type = 8;
constexpr std::size_t event_code = 12;
constexpr std::size_t unit_mask = 16;
constexpr std::size_t period = 20;
constexpr std::size_t nodes_used = 4;  // In the table's description, after its capacity.
constexpr std::size_t node_count = 8;
constexpr std::size_t node_next = 12;
}  // namespace at

struct Bytes {
    std::string_view bytes;
    bool big_endian = false;

    /// 0 past the end.
    [[nodiscard]] std::uint64_t number(std::size_t offset, std::size_t size) const {
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < size && offset + size <= bytes.size(); ++i) {
            value = value << 8U | static_cast<unsigned char>(bytes[offset + (big_endian ? i : size - 1 - i)]);
        }
        return value;
    }
    [[nodiscard]] std::uint32_t word(std::size_t offset) const {
        return static_cast<std::uint32_t>(number(offset, 4));
    }
};

/// The hash table, if the file has this layout.
struct Table {
    OProfileAbi abi;
    std::uint64_t capacity = 0;
    std::uint64_t used = 0;  ///< Counting node 0, which holds nothing.

    [[nodiscard]] std::size_t node(std::uint64_t index) const {
        return abi.header_size + abi.description_size + index * abi.node_size;
    }
    [[nodiscard]] std::uint64_t file_size() const { return node(capacity) + capacity * bucket_size; }
};

std::vector<OProfileAbi> usual_layouts(std::uint32_t version) {
    if (version == newest_version) {
        return {{}, {64, 24, 28, 36, 8, 44, 48, 56}};
    }
    const OProfileAbi wide{.header_size = 88, .anonymous_start = 64, .callee_anonymous_start = 72};
    return {wide};
}

/// Prefers a layout that accounts for every byte, and then one by which the file was truncated.
std::optional<Table> find_table(const Bytes& file, const std::vector<OProfileAbi>& layouts) {
    std::optional<Table> cut;
    for (const OProfileAbi& abi : layouts) {
        const Table table{abi, file.word(abi.header_size), file.word(abi.header_size + at::nodes_used)};
        if (table.capacity < min_capacity || !std::has_single_bit(table.capacity) || table.used == 0 ||
            table.used > table.capacity) {
            continue;
        }
        if (table.file_size() == file.bytes.size()) {
            return table;
        }
        if (!cut && table.file_size() > file.bytes.size()) {
            cut = table;
        }
    }
    return cut;
}

void read_header(const Bytes& bytes, const OProfileAbi& abi, OProfileFile& file) {
    file.cpu_type = bytes.word(at::cpu_type);
    file.event_code = bytes.word(at::event_code);
    file.unit_mask = bytes.word(at::unit_mask);
    file.period = bytes.word(at::period);
    file.is_kernel = bytes.word(abi.is_kernel) != 0;
    file.callee_is_kernel = bytes.word(abi.callee_is_kernel) != 0;
    const auto mhz = std::bit_cast<double>(bytes.number(abi.cpu_speed, 8));
    file.cpu_mhz = mhz > 0 && mhz < 1e6 ? mhz : 0;
    file.time = bytes.number(abi.time, abi.time_size);
    file.anonymous_start = bytes.number(abi.anonymous_start, 8);
    file.callee_anonymous_start = bytes.number(abi.callee_anonymous_start, 8);
}

/// There is no checksum, so this checks the structure: a used node has a count and links to a used node, and
/// the rest are empty, except for one that was being added.
void read_counts(const Bytes& bytes, const Table& table, OProfileFile& file) {
    std::uint64_t index = 1;
    for (; index < table.capacity && table.node(index + 1) <= bytes.bytes.size(); ++index) {
        const std::size_t node = table.node(index);
        const std::uint32_t count = bytes.word(node + at::node_count);
        const bool in_use = index < table.used;
        if (in_use ? bytes.word(node + at::node_next) >= table.used : count != 0 && index != table.used) {
            file.counts.clear();
            file.problem = fmt::format("is damaged at offset {}; its counts are left out", node);
            return;
        }
        if (in_use && count != 0) {
            file.counts.push_back({bytes.number(node, 8), count});
        } else if ((in_use || count != 0) && file.problem.empty()) {
            file.problem = fmt::format("has an unfinished entry at offset {}; counts may be missing", node);
        }
    }
    if (bytes.bytes.size() < table.file_size()) {
        file.problem =
            fmt::format("was cut at offset {}; {} of its {} entries are missing", bytes.bytes.size(),
                        table.used - std::min(index, table.used), table.used - 1);
    }
}

std::optional<std::uint32_t> parse_id(std::string_view text, bool& valid) {
    const std::optional<std::uint64_t> number = parse_number(text);
    valid &= text == "all" || (number && *number < UINT32_MAX);
    return number ? std::optional(static_cast<std::uint32_t>(*number)) : std::nullopt;
}

std::optional<OProfileImageName> parse_image_name(std::string_view text) {
    using Kind = OProfileImageName::Kind;
    if (text.starts_with("{root}/")) {
        return OProfileImageName{Kind::file, std::string(text.substr(text.find('/')))};
    }
    if (text.starts_with("{kern}/")) {
        return OProfileImageName{Kind::kernel, std::string(text.substr(text.find('/') + 1))};
    }
    const std::size_t close = text.rfind("}/");
    if (!text.starts_with("{anon") || close == std::string_view::npos) {
        return std::nullopt;
    }
    const std::size_t colon = text.find(':');
    const std::string_view label = colon < close ? text.substr(colon + 1, close - colon - 1) : "anon";
    const std::vector<std::string_view> fields = split(text.substr(close + 2), '.');
    if (fields.size() != 3) {
        return std::nullopt;
    }
    bool valid = true;
    const std::optional<std::uint32_t> pid = parse_id(fields[0], valid);
    const std::optional<std::uint64_t> start = parse_number(fields[1], 0);
    const std::optional<std::uint64_t> last = parse_number(fields[2], 0);
    if (!valid || !pid || !start || !last) {
        return std::nullopt;
    }
    return OProfileImageName{Kind::anonymous, std::string(label), *pid, *start, *last};
}

/// Removes what follows `mark`, and returns it.
std::optional<std::string_view> take_after(std::string_view& text, std::string_view mark) {
    const std::size_t position = text.find(mark);
    if (position == std::string_view::npos) {
        return std::nullopt;
    }
    const std::string_view rest = text.substr(position + mark.size());
    text = text.substr(0, position);
    return rest;
}

bool parse_leaf(std::string_view leaf, OProfilePath& path) {
    constexpr std::size_t number_count = 5;
    const std::vector<std::string_view> fields = split(leaf, '.');
    if (fields.size() <= number_count || fields.front().empty()) {
        return false;
    }
    const auto numbers = std::span(fields).last(number_count);
    path.event = std::string(leaf.begin(), numbers[0].begin() - 1);
    const std::optional<std::uint64_t> period = parse_number(numbers[0]);
    const std::optional<std::uint64_t> unit_mask = parse_number(numbers[1]);
    bool valid = period && *period <= UINT32_MAX && unit_mask;
    path.period = period.value_or(0);
    path.unit_mask = unit_mask.value_or(0);
    path.pid = parse_id(numbers[2], valid);
    path.tid = parse_id(numbers[3], valid);
    path.cpu = parse_id(numbers[4], valid);
    return valid;
}

}  // namespace

std::optional<OProfileAbi> parse_oprofile_abi(std::string_view text) {
    constexpr std::uint64_t max_field_size = 4096;
    std::map<std::string_view, std::size_t> values;
    for (std::string_view line : split(text, '\n')) {
        const std::string_view name = take_word(line);
        values[name] = std::min(parse_number(take_word(line)).value_or(0), max_field_size);
    }
    const OProfileAbi abi{.header_size = values["sizeof_struct_opd_header"],
                          .is_kernel = values["offsetof_header_is_kernel"],
                          .cpu_speed = values["offsetof_header_cpu_speed"],
                          .time = values["offsetof_header_mtime"],
                          .time_size = values["sizeof_time_t"] == 4 ? 4U : 8U,
                          .callee_is_kernel = values["offsetof_header_cg_to_is_kernel"],
                          .anonymous_start = values["offsetof_header_anon_start"],
                          .callee_anonymous_start = values["offsetof_header_cg_to_anon_start"],
                          .description_size = values["sizeof_odb_descr_t"],
                          .node_size = values["sizeof_odb_node_t"]};
    const auto [first, last] = std::minmax({abi.is_kernel, abi.cpu_speed, abi.time, abi.callee_is_kernel,
                                            abi.anonymous_start, abi.callee_anonymous_start});
    const bool fits = first > at::period && last < abi.header_size && abi.header_size < max_field_size &&
                      abi.description_size > at::nodes_used && abi.node_size == OProfileAbi{}.node_size &&
                      values["offsetof_node_value"] == at::node_count;
    return fits ? std::optional(abi) : std::nullopt;
}

OProfileFile parse_oprofile_file(std::string_view bytes, const std::optional<OProfileAbi>& abi) {
    OProfileFile file;
    if (!bytes.starts_with(magic) || bytes.size() < at::cpu_type) {
        file.problem = bytes.empty() ? "is empty" : "does not start as a sample file does, and is left out";
        return file;
    }
    const Bytes source{bytes, bytes[at::version] == 0};
    file.version = source.word(at::version);
    if (file.version < oldest_version || file.version > newest_version) {
        file.problem = fmt::format("has format {:#x}, and is left out: only {:#x} to {:#x} can be read",
                                   file.version, oldest_version, newest_version);
        return file;
    }
    std::vector<OProfileAbi> layouts = usual_layouts(file.version);
    if (abi) {
        layouts.insert(layouts.begin(), *abi);
    }
    const std::optional<Table> table = find_table(source, layouts);
    if (!table) {
        file.problem =
            "is cut or damaged, or is from a kind of machine that no abi file describes; its "
            "counts are left out";
        return file;
    }
    read_header(source, table->abi, file);
    read_counts(source, *table, file);
    return file;
}

std::string encode_oprofile_file(const OProfileFile& file) {
    const std::uint64_t used = file.counts.size() + 1;
    const Table table{{}, std::max(min_capacity, std::bit_ceil(used)), used};
    std::string bytes(magic);
    bytes.resize(table.file_size());
    const auto put = [&](std::size_t offset, auto value) {
        for (std::size_t i = 0; i < sizeof value; ++i) {
            bytes[offset + i] = static_cast<char>(value >> (8 * i));
        }
    };
    const OProfileAbi& abi = table.abi;
    put(at::version, newest_version);
    put(at::cpu_type, file.cpu_type);
    put(at::event_code, file.event_code);
    put(at::unit_mask, file.unit_mask);
    put(at::period, file.period);
    put(abi.is_kernel, file.is_kernel ? 1U : 0U);
    put(abi.callee_is_kernel, file.callee_is_kernel ? 1U : 0U);
    put(abi.cpu_speed, std::bit_cast<std::uint64_t>(file.cpu_mhz));
    put(abi.time, file.time);
    put(abi.anonymous_start, file.anonymous_start);
    put(abi.callee_anonymous_start, file.callee_anonymous_start);
    put(abi.header_size, static_cast<std::uint32_t>(table.capacity));
    put(abi.header_size + at::nodes_used, static_cast<std::uint32_t>(used));
    for (std::size_t i = 0; i < file.counts.size(); ++i) {
        put(table.node(i + 1), file.counts[i].key);
        put(table.node(i + 1) + at::node_count, file.counts[i].count);
    }
    return bytes;
}

std::optional<OProfilePath> parse_oprofile_path(std::string_view path) {
    OProfilePath parsed;
    if (!parse_leaf(base_name(path), parsed)) {
        return std::nullopt;
    }
    path = path.substr(0, path.rfind('/'));
    std::string_view rest = take_after(path, "/{dep}/").value_or("");
    const std::optional<std::string_view> callee = take_after(rest, "/{cg}/");
    const std::optional<OProfileImageName> application = parse_image_name(path);
    const std::optional<OProfileImageName> image = parse_image_name(rest);
    parsed.callee = callee ? parse_image_name(*callee) : std::nullopt;
    if (!application || !image || callee.has_value() != parsed.callee.has_value()) {
        return std::nullopt;
    }
    parsed.application = *application;
    parsed.image = *image;
    return parsed;
}

}  // namespace op
