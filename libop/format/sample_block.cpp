// Rows are stored as columns of small numbers, which is what makes sample files small. All arithmetic
// wraps at 64 bits, so any values come back exactly.
#include "libop/format/sample_block.h"

#include "libop/format/message.h"

#include <algorithm>
#include <numeric>

namespace op {
namespace {

using Column = std::vector<std::uint64_t>;

Column emptied(Column& column) {
    column.clear();
    return std::move(column);
}

struct Columns {
    ImageId image{};
    std::uint32_t event = 0;
    Nanoseconds window_start = 0;
    Nanoseconds window_length = 0;
    std::uint64_t weight_unit = 0;     ///< Divides every weight.
    std::uint64_t typical_weight = 0;  ///< Of one sample, in units.
    Column samples;
    Column contexts;  ///< This and the next three: the difference from the row before.
    Column stacks;
    Column cpus;
    Column offsets;
    Column weights;  ///< In units, minus the samples times `typical_weight`.
    /// Differences too. If there are any, `offsets` gives positions in this list.
    Column listed_offsets;
    Column causes;  ///< This and the next: differences from the row before.
    Column hidden_frames;

    void clear() {
        *this = {.samples = emptied(samples),
                 .contexts = emptied(contexts),
                 .stacks = emptied(stacks),
                 .cpus = emptied(cpus),
                 .offsets = emptied(offsets),
                 .weights = emptied(weights),
                 .listed_offsets = emptied(listed_offsets),
                 .causes = emptied(causes),
                 .hidden_frames = emptied(hidden_frames)};
    }
};

struct WindowStart {
    Nanoseconds time = 0;
};

constexpr std::uint32_t window_start_field = 3;

void fields(auto& field, WindowStart& value) {
    field(window_start_field, value.time);
}

void fields(auto& field, Columns& value) {
    field(1, value.image);
    field(2, value.event);
    field(window_start_field, value.window_start);
    field(4, value.window_length);
    field(5, value.weight_unit);
    field(6, value.typical_weight);
    field(7, value.samples);
    field(8, value.contexts);
    field(9, value.stacks);
    field(10, value.cpus);
    field(11, value.offsets);
    field(12, value.weights);
    field(13, value.listed_offsets);
    field(14, value.causes);
    field(15, value.hidden_frames);
}

std::uint64_t difference(std::uint64_t value, std::uint64_t base) {
    return protozero::encode_zigzag64(static_cast<std::int64_t>(value - base));
}

/// Undoes difference(). Zeros at the end of a column are not stored.
std::uint64_t restore(std::span<const std::uint64_t> column, std::size_t row, std::uint64_t base) {
    return row < column.size() ? base + static_cast<std::uint64_t>(protozero::decode_zigzag64(column[row]))
                               : base;
}

void restore_rows(const Columns& columns, std::span<SampleRow> rows) {
    SampleRow row;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        row.samples = columns.samples[i];
        row.context = static_cast<ContextId>(restore(columns.contexts, i, number_of(row.context)));
        row.stack = static_cast<StackId>(restore(columns.stacks, i, number_of(row.stack)));
        row.cpu = static_cast<std::uint32_t>(restore(columns.cpus, i, row.cpu));
        row.offset.value = restore(columns.offsets, i, row.offset.value);
        row.weight = restore(columns.weights, i, row.samples * columns.typical_weight) * columns.weight_unit;
        row.cause = static_cast<CauseId>(restore(columns.causes, i, number_of(row.cause)));
        row.hidden_frames =
            static_cast<StackId>(restore(columns.hidden_frames, i, number_of(row.hidden_frames)));
        rows[i] = row;
    }
}

/// False if a position is not in the list.
bool look_up_offsets(Column& listed, std::span<SampleRow> rows) {
    std::partial_sum(listed.begin(), listed.end(), listed.begin());
    for (SampleRow& row : rows) {
        if (row.offset.value >= listed.size()) {
            return false;
        }
        row.offset.value = listed[row.offset.value];
    }
    return true;
}

/// The distinct offsets, sorted. Empty unless listing them saves space, as in a compacted window where many
/// tasks or stacks share them. A recorder has no time to sort, and its windows are soon compacted anyway.
Column shared_offsets(const SampleBlock& block) {
    constexpr Nanoseconds min_compacted_window = 2 * second;
    if (block.window_length < min_compacted_window) {
        return {};
    }
    Column offsets(block.rows.size());
    std::ranges::transform(block.rows, offsets.begin(),
                           [](const SampleRow& row) { return row.offset.value; });
    std::ranges::sort(offsets);
    offsets.erase(std::ranges::unique(offsets).begin(), offsets.end());
    return 3 * offsets.size() <= 2 * block.rows.size() ? offsets : Column();
}

void choose_weight_scale(const std::vector<SampleRow>& rows, Columns& columns) {
    std::uint64_t samples = 0;
    std::uint64_t weight = 0;
    for (const SampleRow& row : rows) {
        columns.weight_unit = columns.weight_unit == 1 ? 1 : std::gcd(columns.weight_unit, row.weight);
        samples += row.samples;
        weight += row.weight;
    }
    columns.weight_unit = std::max<std::uint64_t>(columns.weight_unit, 1);
    columns.typical_weight = samples == 0 ? 0 : weight / columns.weight_unit / samples;
}

}  // namespace

std::uint64_t SampleBlock::samples() const {
    if (!has_samples()) {
        return 0;
    }
    return std::transform_reduce(rows.begin(), rows.end(), std::uint64_t{0}, std::plus{},
                                 [](const SampleRow& row) { return row.samples; });
}

std::string encode_samples(const SampleBlock& block) {
    Columns columns{block.image, block.event, block.window_start, block.window_length};
    choose_weight_scale(block.rows, columns);
    for (Column* column : {&columns.samples, &columns.contexts, &columns.stacks, &columns.cpus,
                           &columns.offsets, &columns.weights}) {
        column->reserve(block.rows.size());
    }
    Column& listed = columns.listed_offsets = shared_offsets(block);
    SampleRow last;
    for (SampleRow row : block.rows) {
        if (!listed.empty()) {
            row.offset.value = static_cast<std::uint64_t>(std::ranges::lower_bound(listed, row.offset.value) -
                                                          listed.begin());
        }
        columns.samples.push_back(row.samples);
        columns.contexts.push_back(difference(number_of(row.context), number_of(last.context)));
        columns.stacks.push_back(difference(number_of(row.stack), number_of(last.stack)));
        columns.cpus.push_back(difference(row.cpu, last.cpu));
        columns.offsets.push_back(difference(row.offset.value, last.offset.value));
        columns.weights.push_back(
            difference(row.weight / columns.weight_unit, row.samples * columns.typical_weight));
        columns.causes.push_back(difference(number_of(row.cause), number_of(last.cause)));
        columns.hidden_frames.push_back(
            difference(number_of(row.hidden_frames), number_of(last.hidden_frames)));
        last = row;
    }
    std::adjacent_difference(listed.begin(), listed.end(), listed.begin());
    for (Column* column : {&columns.contexts, &columns.stacks, &columns.cpus, &columns.offsets,
                           &columns.weights, &columns.causes, &columns.hidden_frames}) {
        while (!column->empty() && column->back() == 0) {
            column->pop_back();
        }
    }
    return message::Encoder::encode(columns);
}

Nanoseconds window_start_of(std::string_view payload) {
    WindowStart start;
    return message::try_decode(payload, start) ? start.time : 0;
}

bool decode_samples(std::string_view payload, SampleBlock& block) {
    static thread_local Columns columns;  // Reused, since a large session has a million blocks.
    columns.clear();
    if (!message::try_decode(payload, columns)) {
        return false;
    }
    block.image = columns.image;
    block.event = columns.event;
    block.window_start = columns.window_start;
    block.window_length = columns.window_length;
    block.rows.resize(columns.samples.size());
    restore_rows(columns, block.rows);
    return columns.listed_offsets.empty() || look_up_offsets(columns.listed_offsets, block.rows);
}

bool decode_rows(const Block& stored, SampleBlock& block) {
    block.kind = stored.kind;
    return has_rows(stored.kind) && decode_samples(stored.payload, block);
}

}  // namespace op
