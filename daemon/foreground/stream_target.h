// Opens what operf --stream names.
#pragma once

#include "libop/stream/stream_writer.h"

#include <memory>

namespace op {

/// Call it before the command is forked: if the stream is standard output, which "-" means too, the
/// command's own output is sent to standard error. Waits for the reader of a FIFO.
[[nodiscard]] std::shared_ptr<StreamWriter> open_stream(const std::string& path);

}  // namespace op
