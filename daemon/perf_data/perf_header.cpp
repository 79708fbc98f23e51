#include "daemon/perf_data/perf_header.h"

#include "daemon/records/record_cursor.h"
#include "libop/base/text.h"

#include <elf.h>

namespace op {
namespace {

enum Feature : std::uint8_t {
    feature_build_ids = 2,
    feature_host = 3,
    feature_release = 4,
    feature_architecture = 6,
    feature_cpu_count = 7,
    feature_cpu_model = 8,
    feature_event_names = 12,
    feature_counts = 19,
    feature_directory = 24,
    feature_clock = 29,
};

std::string take_header_string(RecordCursor& fields) {
    constexpr std::size_t max_size = 256;
    return std::string(
        RecordCursor(fields.take_bytes(fields.take<std::uint32_t>())).text().substr(0, max_size));
}

void add_build_id(const PerfRecord& record, PerfHeader& header) {
    constexpr std::uint16_t has_size = 1U << 15U;
    RecordCursor fields(record.body);
    fields.take<std::uint32_t>();  // The machine's pid.
    std::string_view id = fields.take_bytes(perf_build_id_size);
    const auto size = static_cast<std::uint8_t>(fields.take<std::uint32_t>());
    id = (record.misc & has_size) != 0 ? id.substr(0, size) : id;
    const std::string_view path = fields.text();
    if (fields.overran() || id.find_first_not_of('\0') == std::string_view::npos ||
        record.cpu_mode() > PERF_RECORD_MISC_USER) {  // A guest's.
        return;
    }
    if (record.cpu_mode() == PERF_RECORD_MISC_KERNEL &&
        (path.starts_with("[kernel.kallsyms]") || base_name(path).starts_with("vmlinux"))) {
        header.kernel_build_id = id;
    } else {
        header.build_ids[std::string(path)].emplace(id);
    }
}

void add_build_id_table(RecordCursor fields, PerfHeader& header) {
    while (!fields.rest().empty()) {
        const auto entry = fields.take<perf_event_header>();
        const std::string_view body = fields.take_bytes(entry.size - sizeof entry);
        if (entry.size < sizeof entry || fields.overran()) {
            return;
        }
        add_build_id({entry.type, entry.misc, body}, header);
    }
}

void add_event_names(RecordCursor fields, RecordedEvents& events) {
    const auto count = fields.take<std::uint32_t>();
    const auto attributes_size = fields.take<std::uint32_t>();
    for (std::size_t i = 0; i < count && !fields.overran(); ++i) {
        fields.take_bytes(attributes_size);
        const std::size_t id_count = fields.take<std::uint32_t>();
        const std::string name = take_header_string(fields);
        const auto first_id =
            RecordCursor(fields.take_bytes(id_count * sizeof(std::uint64_t))).take<std::uint64_t>();
        const std::size_t event = events.find(first_id).value_or(count == events.all().size() ? i : SIZE_MAX);
        if (event != SIZE_MAX && !fields.overran()) {
            events.set_name(event, name);
        }
    }
}

void add_attributes(RecordCursor fields, RecordedEvents& events) {
    RecordCursor start = fields;
    start.take<std::uint32_t>();  // The type.
    const std::size_t size = std::max<std::size_t>(start.take<std::uint32_t>(), PERF_ATTR_SIZE_VER0);
    if (const std::string_view attributes = fields.take_bytes(size); !fields.overran()) {
        events.add(attributes, fields.rest());
    }
}

void update_event(RecordCursor fields, RecordedEvents& events) {
    constexpr std::uint64_t is_name = 2;
    const auto kind = fields.take<std::uint64_t>();
    if (const auto event = events.find(fields.take<std::uint64_t>()); event && kind == is_name) {
        events.set_name(*event, fields.text());
    }
}

}  // namespace

bool PerfHeader::wants_feature(std::uint64_t number) {
    constexpr std::array<std::uint64_t, 10> wanted{
        feature_build_ids, feature_host,        feature_release, feature_architecture, feature_cpu_count,
        feature_cpu_model, feature_event_names, feature_counts,  feature_directory,    feature_clock};
    return std::ranges::count(wanted, number) != 0;
}

void PerfHeader::add_feature(std::uint64_t number, std::string_view content) {
    RecordCursor fields(content);
    switch (number) {
        case feature_build_ids:
            add_build_id_table(fields, *this);
            break;
        case feature_host:
            host = take_header_string(fields);
            break;
        case feature_release:
            kernel_release = take_header_string(fields);
            break;
        case feature_architecture:
            architecture = take_header_string(fields);
            break;
        case feature_cpu_count:  // Those that exist, and those that are online.
            cpu_count = std::ranges::min(fields.take<std::array<std::uint32_t, 2>>());
            break;
        case feature_cpu_model:
            cpu_model = take_header_string(fields);
            break;
        case feature_event_names:
            add_event_names(fields, events);
            break;
        case feature_counts:
            has_counts_only = true;
            break;
        case feature_directory:
            has_other_files = true;
            break;
        case feature_clock:
            fields.take<std::uint64_t>();  // A version, and the clock's id.
            if (const auto reference = fields.take<ClockReference>(); !fields.overran()) {
                clock = reference;
            }
            break;
        default:
            break;
    }
}

void PerfHeader::add(const PerfRecord& record) {
    RecordCursor fields(record.body);
    if (record.type == perf_record::attributes) {
        add_attributes(fields, events);
    } else if (record.type == perf_record::build_id) {
        add_build_id(record, *this);
    } else if (record.type == perf_record::event_update) {
        update_event(fields, events);
    } else if (record.type == perf_record::event_type) {
        const auto number = fields.take<std::uint64_t>();
        events.name_tracepoint(number, fields.text());
    } else if (record.type == perf_record::feature) {
        const auto number = fields.take<std::uint64_t>();
        add_feature(number, fields.rest());
    }
}

unsigned PerfHeader::machine() const {
    // Where the file does not say, the registers that perf asks for by default tell.
    const auto asks_for = [this](std::uint64_t mask) {
        return architecture.empty() && std::ranges::any_of(events.all(), [&](const RecordedEvent& event) {
                   return event.attributes.sample_regs_user == mask;
               });
    };
    constexpr std::uint64_t x86_64_registers = 0xff0fff;
    constexpr std::uint64_t arm64_registers = 0x1ffffffff;
    constexpr std::uint64_t vector_length = std::uint64_t{1} << 46U;
    if (architecture == "x86_64" || (architecture.starts_with('i') && architecture.ends_with("86")) ||
        asks_for(x86_64_registers)) {
        return EM_X86_64;  // Perf numbers the registers of i386 alike, and each sample gives its ABI.
    }
    const bool is_arm64 = architecture == "aarch64" || architecture == "arm64" || asks_for(arm64_registers) ||
                          asks_for(arm64_registers | vector_length);
    return is_arm64 ? EM_AARCH64 : EM_NONE;
}

bool is_same_build_id(std::string_view recorded, std::string_view of_file) {
    const auto padded = [](std::string_view id) {
        std::string bytes(id);
        bytes.resize(perf_build_id_size);
        return bytes;
    };
    return !recorded.empty() && !of_file.empty() && padded(recorded) == padded(of_file);
}

}  // namespace op
