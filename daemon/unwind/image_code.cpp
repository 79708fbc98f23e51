#include "daemon/unwind/image_code.h"

#include <algorithm>

namespace op {

std::size_t ImageCode::bytes_held() const {
    return (eh_frame_ ? eh_frame_->bytes_held() : 0) + (debug_frame_ ? debug_frame_->bytes_held() : 0) +
           window_.size();
}

void ImageCode::note_failure() {
    retry_at_ = monotonic_now() + 100 * millisecond;
}

bool ImageCode::load(const ImageRef& image) {
    if (has_failed() && monotonic_now() >= retry_at_) {
        retry_at_ = 0;
    }
    if (!eh_frame_ && !has_failed()) {
        eh_frame_ = host_->read_unwind_table(image, FrameTable::Kind::eh_frame);
        if (!eh_frame_) {
            note_failure();
        }
    }
    return eh_frame_ != nullptr;
}

std::optional<ElfAddress> ImageCode::address_of(FileOffset offset) const {
    for (const LoadedRange& segment : eh_frame_->segments) {
        if (offset >= segment.offset && offset - segment.offset < segment.size) {
            return segment.start + (offset - segment.offset);
        }
    }
    return std::nullopt;
}

std::optional<FrameEntry> ImageCode::find_debug_entry(const ImageRef& image, ElfAddress address) {
    if (!debug_frame_ && !has_failed()) {
        debug_frame_ = host_->read_unwind_table(image, FrameTable::Kind::debug_frame);
        if (!debug_frame_) {
            note_failure();
        }
    }
    return debug_frame_ ? debug_frame_->frames.find(address) : std::nullopt;
}

std::string ImageCode::bytes_at(const ImageRef& image, ElfAddress address, std::size_t size) {
    const auto segment = std::ranges::find_if(eh_frame_->segments, [&](const LoadedRange& range) {
        return covers(ElfRange{range.start, range.size}, address);
    });
    if (segment == eh_frame_->segments.end()) {
        return {};
    }
    const FileOffset offset = segment->offset + (address - segment->start);
    size = std::min(size, segment->size - (address - segment->start));
    if ((offset < window_start_ || offset - window_start_ + size > window_.size()) && !has_failed()) {
        constexpr std::uint64_t margin = 8192;
        window_start_ = {offset.value - std::min(offset.value, margin)};
        window_ = host_->read_file(image, window_start_, size + 2 * margin);
        if (window_.empty()) {
            note_failure();
        }
    }
    const bool is_in_window = offset >= window_start_ && offset - window_start_ < window_.size();
    return is_in_window ? window_.substr(offset - window_start_, size) : "";
}

CodeReader ImageCode::reader(const ImageRef& image) {
    return {architecture().word, eh_frame_->entry,
            [this, &image](ElfAddress address, std::size_t size) { return bytes_at(image, address, size); }};
}

}  // namespace op
