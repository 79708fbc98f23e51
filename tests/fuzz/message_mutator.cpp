#include "tests/fuzz/message_mutator.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <array>
#include <optional>
#include <vector>

namespace op::fuzz {
namespace {

struct Field {
    std::uint32_t tag = 0;
    std::uint64_t number = 0;
    std::optional<std::string> bytes;
};

std::vector<Field> fields_of(std::string_view message) {
    std::vector<Field> fields;
    try {
        for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
            if (reader.wire_type() == protozero::pbf_wire_type::varint) {
                fields.push_back({reader.tag(), reader.get_uint64()});
            } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
                fields.push_back({reader.tag(), 0, reader.get_string()});
            } else {
                break;
            }
        }
    } catch (const protozero::exception&) {
        return fields;
    }
    return fields;
}

/// Mostly ids that may exist, and else the edges of each size.
std::uint64_t telling_number(std::minstd_rand& random) {
    constexpr std::array<std::uint64_t, 7> edges{256,       INT32_MAX,   UINT32_MAX, 1ULL << 62U,
                                                 INT64_MAX, 1ULL << 63U, UINT64_MAX};
    return random() % 2 == 0 ? random() % 6 : edges.at(random() % edges.size());
}

void change(Field& field, std::minstd_rand& random) {
    if (!field.bytes) {
        field.number = telling_number(random);
    } else if (random() % 4 != 0) {
        field.bytes = mutate_message(*field.bytes, random);
    } else {  // As a column of numbers.
        protozero::write_varint(std::back_inserter(*field.bytes), telling_number(random));
    }
}

}  // namespace

std::string mutate_message(std::string_view message, std::minstd_rand& random) {
    std::vector<Field> fields = fields_of(message);
    const auto action = random() % 8;
    if (fields.empty() || action == 0) {
        fields.push_back({static_cast<std::uint32_t>(1 + random() % 20), telling_number(random)});
    } else if (const auto chosen = fields.begin() + static_cast<std::ptrdiff_t>(random() % fields.size());
               action == 1) {
        fields.erase(chosen);
    } else if (action == 2) {
        Field copy = *chosen;
        change(copy, random);
        fields.push_back(std::move(copy));
    } else {
        change(*chosen, random);
    }
    std::string output;
    protozero::pbf_writer writer(output);
    for (const Field& field : fields) {
        field.bytes ? writer.add_bytes(field.tag, *field.bytes) : writer.add_uint64(field.tag, field.number);
    }
    return output;
}

}  // namespace op::fuzz
