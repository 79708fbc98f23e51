// Where a recorder's work goes: `current` in a session directory, or a stream.
#pragma once

#include "daemon/output/session_dir.h"
#include "libop/stream/stream_writer.h"

#include <variant>

namespace op {

struct DirectoryDestination {
    /// `directory` must outlive it.
    explicit DirectoryDestination(const SessionDir& directory)
        : session_dir(&directory), images(std::make_shared<ImageStore>(directory.image_store())) {}

    const SessionDir* session_dir;
    std::shared_ptr<ImageStore> images;
};

using Destination = std::variant<DirectoryDestination, std::shared_ptr<StreamWriter>>;

}  // namespace op
