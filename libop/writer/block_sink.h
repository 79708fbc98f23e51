// Where a recording's blocks go: the files of a directory, or one stream.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace op {

class BlockSink {
public:
    BlockSink() = default;
    BlockSink(const BlockSink&) = delete;
    BlockSink& operator=(const BlockSink&) = delete;
    virtual ~BlockSink() = default;

    /// Returns the file's new length. A write that fails throws, and leaves no part of a block behind.
    virtual std::uint64_t append(const std::string& file_name, std::string_view blocks) = 0;

    /// Preallocates space for the file to grow by `bytes`, if the sink can. Throws if the disk is full.
    virtual void reserve_space(const std::string& /*file_name*/, std::uint64_t /*bytes*/) {}

    /// The number that the next recording gets.
    [[nodiscard]] virtual std::uint32_t next_recording() const { return 1; }
    [[nodiscard]] virtual bool was_removed() const { return false; }
    [[nodiscard]] virtual std::string directory_id() const { return {}; }
};

}  // namespace op
