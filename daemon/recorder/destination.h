// Where a recorder's work goes: `current` in a session directory, or a stream.
#pragma once

#include "daemon/output/session_dir.h"
#include "libop/stream/stream_writer.h"

namespace op {

class Destination {
public:
    /// `folder` must outlive it.
    explicit Destination(const SessionDir& folder)
        : folder_(&folder), store_(std::make_shared<ImageStore>(folder.image_store())) {}
    explicit Destination(std::shared_ptr<StreamWriter> stream) : stream_(std::move(stream)) {}

    [[nodiscard]] std::shared_ptr<const ImageSink> images() const {
        return stream_ ? std::shared_ptr<const ImageSink>(stream_) : store_;
    }

    // Either the first of these is null, or the other two.
    [[nodiscard]] const std::shared_ptr<StreamWriter>& stream() const { return stream_; }
    [[nodiscard]] const SessionDir* folder() const { return folder_; }
    [[nodiscard]] const ImageStore* store() const { return store_.get(); }

private:
    std::shared_ptr<StreamWriter> stream_;
    const SessionDir* folder_ = nullptr;
    std::shared_ptr<ImageStore> store_;
};

}  // namespace op
