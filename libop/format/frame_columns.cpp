#include "libop/format/frame_columns.h"

#include "libop/format/message.h"

namespace op {
namespace {

using Column = std::vector<std::uint64_t>;

/// The fields that only a few frames have.
struct Mark {
    std::uint64_t position = 0;
    std::string cut_reason;
    bool is_signal_frame = false;
};

/// Differences of ids wrap at 32 bits, so any id is restored exactly.
struct StoredFrames {
    Column ids;      ///< Minus the previous id.
    Column callers;  ///< The id minus the caller's.
    Column images;
    Column offsets;  ///< Not as differences: runs of call sites recur, and zstd finds those.
    std::vector<Mark> marks;
    Column hidden;  ///< Without the zeros at its end.
};

constexpr std::uint32_t ids_field = 1;

void fields(auto& field, Mark& value) {
    field(1, value.position);
    field(2, value.cut_reason);
    field(3, value.is_signal_frame);
}

void fields(auto& field, StoredFrames& value) {
    field(ids_field, value.ids);
    field(2, value.callers);
    field(3, value.images);
    field(4, value.offsets);
    field(5, value.marks);
    field(6, value.hidden);
}

}  // namespace

std::string FrameColumns::encode() const {
    StoredFrames columns;
    for (Column* column : {&columns.ids, &columns.callers, &columns.images, &columns.offsets}) {
        column->reserve(frames->size());
    }
    StackId last{};
    for (const StackFrame& frame : *frames) {
        if (!frame.cut_reason.empty() || frame.is_signal_frame) {
            columns.marks.push_back({columns.ids.size(), frame.cut_reason, frame.is_signal_frame});
        }
        if (frame.is_hidden) {
            columns.hidden.resize(columns.ids.size());
            columns.hidden.push_back(1);
        }
        columns.ids.push_back(number_of(frame.id) - number_of(last));
        columns.callers.push_back(number_of(frame.id) - number_of(frame.caller));
        columns.images.push_back(number_of(frame.image));
        columns.offsets.push_back(frame.offset.value);
        last = frame.id;
    }
    return message::Encoder::encode(columns);
}

bool FrameColumns::decode(std::string_view stored) const {
    StoredFrames columns;
    if (!message::try_decode(stored, columns)) {
        return false;
    }
    const std::size_t first = frames->size();
    const std::size_t count = columns.ids.size();
    if (columns.callers.size() != count || columns.images.size() != count ||
        columns.offsets.size() != count || first + count > message::max_items) {
        return false;
    }
    frames->resize(first + count);
    const std::span added = std::span(*frames).subspan(first);
    std::uint64_t id = 0;
    for (std::size_t i = 0; i < count; ++i) {
        id += columns.ids[i];
        added[i].id = static_cast<StackId>(id);
        added[i].caller = static_cast<StackId>(id - columns.callers[i]);
        added[i].image = static_cast<ImageId>(columns.images[i]);
        added[i].offset.value = columns.offsets[i];
        added[i].is_hidden = i < columns.hidden.size() && columns.hidden[i] != 0;
    }
    for (Mark& mark : columns.marks) {
        if (mark.position >= count) {
            return false;
        }
        added[mark.position].cut_reason = std::move(mark.cut_reason);
        added[mark.position].is_signal_frame = mark.is_signal_frame;
    }
    return true;
}

std::uint64_t max_frames_in(std::string_view stored) {
    std::uint64_t bytes = 0;
    message::for_each_field(stored, [&](std::uint32_t tag, std::string_view content) {
        bytes += tag == ids_field ? content.size() : 0;
    });
    return bytes;
}

}  // namespace op
