// The framing that every file of a session shares: a header, then checksummed blocks.
//
// Each block begins with a mark, so that a reader finds the next one after damage. doc/format.md has
// the byte layout.
#pragma once

#include "libop/base/error.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace op {

inline constexpr std::uint32_t format_version = 1;
inline constexpr std::size_t file_header_size = 16;
inline constexpr std::size_t block_header_size = 24;
inline constexpr std::size_t max_payload_size = std::size_t{16} << 20U;

enum class BlockKind : std::uint16_t {
    recording = 1,
    warning = 2,
    recording_end = 3,
    journal = 4,
    tables = 5,
    window = 6,
    samples = 7,
    symbols = 8,
    arcs = 9,
    image_piece = 10,  ///< Only in a stream.
    // These have the form of `samples`, and come from --wall. doc/format.md says what their rows mean.
    late_wakes = 11,
    spans = 12,
    task_times = 13,
    latency = 14,
};

inline constexpr BlockKind last_block_kind = BlockKind::latency;

constexpr bool has_rows(BlockKind kind) {
    return kind == BlockKind::samples || kind == BlockKind::arcs ||
           (kind >= BlockKind::late_wakes && kind <= last_block_kind);
}

struct Block {
    BlockKind kind{};
    std::uint32_t recording = 0;  ///< Whose ids the payload uses. They count from 1.
    std::string_view payload;
    bool skippable = false;  ///< A reader that does not know the kind may skip it.

    // Set by read_blocks().
    std::uint64_t stored_size = 0;  ///< In the file, with its header.
    std::uint64_t offset = 0;
};

[[nodiscard]] std::string file_header();

/// Compressed, where that makes it smaller.
[[nodiscard]] std::string encode_block(const Block& block);

// The steps of read_blocks(), for a reader that has bytes and no file.

/// Throws if it is the header of a newer format.
[[nodiscard]] bool is_file_header(std::string_view bytes, std::string_view name);
/// The size of the block at the start of `bytes`, if its header is intact.
[[nodiscard]] std::optional<std::size_t> size_of_block(std::string_view bytes);
/// The block at the start of `bytes`, if it is intact. Its payload points into `bytes` or `expanded`.
[[nodiscard]] std::optional<Block> decode_block(std::string_view bytes, std::string& expanded);
[[nodiscard]] Error unknown_block(const Block& block, std::string_view name, std::uint64_t offset);

/// A stretch of a file that could not be read.
struct Damage {
    std::uint64_t offset = 0;
    bool reaches_end = false;  ///< No intact block follows, as when a file is cut or still being written.
    /// It is the first part of a block, or of the file header, as an interrupted write leaves it.
    bool is_torn = false;
    std::uint32_t recording = 0;  ///< Of the block that starts there, if its header is whole.
};

/// Passes every intact block between `start` and `length` to `visit`, which returns false for a malformed
/// payload. Throws if the file, called `name`, needs a newer release.
[[nodiscard]] std::vector<Damage> read_blocks(int fd, std::uint64_t length, std::string_view name,
                                              const std::function<bool(const Block&)>& visit,
                                              std::uint64_t start = 0);

/// Passes the blocks that start between `begin` and `end` to `visit`. `begin` may be any offset. Stops
/// silently at damage, at an unknown kind of block, or when `visit` returns false.
void read_intact_blocks(int fd, std::uint64_t length, std::string_view name, std::uint64_t begin,
                        std::uint64_t end, const std::function<bool(const Block&)>& visit);

}  // namespace op
