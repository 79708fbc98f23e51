#include "libop/format/block.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/format/message.h"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <bit>
#include <cstring>
#include <memory>
#include <optional>

namespace op {
namespace {

static_assert(std::endian::native == std::endian::little, "headers are copied to and from disk as they are");

constexpr std::string_view file_magic{"opkin\r\n\x1a", 8};
constexpr std::uint32_t block_mark = 0x4b4c42f0;
constexpr std::uint16_t flag_compressed = 1;
constexpr std::uint16_t flag_skippable = 2;

struct BlockHeader {
    std::uint32_t mark;
    BlockKind kind;
    std::uint16_t flags;
    std::uint32_t recording;
    std::uint32_t length;
    std::uint32_t payload_checksum;
    std::uint32_t header_checksum;  ///< Separate, so that a damaged length is never used.
};

template <class T>
std::string_view bytes_of(const T& value, std::size_t size = sizeof(T)) {
    return {reinterpret_cast<const char*>(&value), size};
}

std::uint32_t checksum(std::string_view bytes) {
    return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::uint32_t checksum_of(const BlockHeader& header) {
    return checksum(bytes_of(header, offsetof(BlockHeader, header_checksum)));
}

std::optional<BlockHeader> header_in(std::string_view bytes) {
    static_assert(sizeof(BlockHeader) == block_header_size);
    BlockHeader header{};
    if (bytes.size() < sizeof header) {
        return std::nullopt;
    }
    std::memcpy(&header, bytes.data(), sizeof header);
    const bool is_intact = header.mark == block_mark && header.header_checksum == checksum_of(header) &&
                           header.length <= max_payload_size;
    return is_intact ? std::optional(header) : std::nullopt;
}

std::string header_for(std::uint32_t version) {
    std::string header(file_magic);
    header += bytes_of(version);
    header += bytes_of(checksum(header));
    return header;
}

/// Where each long column of a payload ends.
std::vector<std::size_t> column_ends(std::string_view payload) {
    constexpr std::size_t shortest = 1024;
    std::vector<std::size_t> ends;
    message::for_each_field(payload, [&](std::uint32_t, std::string_view content) {
        if (content.size() >= shortest && content.end() != payload.end()) {
            ends.push_back(static_cast<std::size_t>(content.end() - payload.begin()));
        }
    });
    return ends;
}

/// Empty unless the result is smaller. Columns of rows have different statistics and few long repeats, so
/// each is flushed to get its own entropy code, and the fastest match search also compresses best.
std::optional<std::string> compressed(std::string_view payload, bool has_rows) {
    constexpr std::size_t min_size_to_compress = 128;
    if (payload.size() < min_size_to_compress) {
        return std::nullopt;
    }
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(),
                                                                                    ZSTD_freeCCtx};
    ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, has_rows ? 1 : 3);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, has_rows ? 7 : 0);
    ZSTD_CCtx_setPledgedSrcSize(context.get(), payload.size());
    std::string output(payload.size(), '\0');
    ZSTD_outBuffer room{output.data(), output.size(), 0};
    ZSTD_inBuffer input{payload.data(), 0, 0};
    std::vector<std::size_t> part_ends = has_rows ? column_ends(payload) : std::vector<std::size_t>();
    part_ends.push_back(payload.size());
    for (const std::size_t end : part_ends) {
        input.size = end;
        if (ZSTD_compressStream2(context.get(), &room, &input,
                                 end == payload.size() ? ZSTD_e_end : ZSTD_e_flush) != 0) {
            return std::nullopt;
        }
    }
    output.resize(room.pos);
    return output;
}

bool decompress(std::string_view stored, std::string& output) {
    const auto size = ZSTD_getFrameContentSize(stored.data(), stored.size());
    if (size > max_payload_size) {  // Its error values are huge too.
        return false;
    }
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(),
                                                                                    ZSTD_freeDCtx};
    output.resize(size);
    return ZSTD_decompressDCtx(context.get(), output.data(), output.size(), stored.data(), stored.size()) ==
           size;
}

Error needs_newer_release(const std::string& cause) {
    return Error(cause,
                 fmt::format("A newer opkin wrote it. This one, {}, reads format version {}: upgrade it.",
                             OPKIN_VERSION, format_version));
}

/// Reads a file through a buffer.
class BlockScanner {
public:
    BlockScanner(int fd, std::uint64_t length, std::size_t buffer_size)
        : fd_(fd), length_(length), buffer_size_(buffer_size) {}

    /// The offset of the first mark from `offset` on, or `end` if none comes before that.
    std::uint64_t find_mark(std::uint64_t offset, std::uint64_t end) {
        constexpr std::size_t step = 4096;
        const std::string_view mark = bytes_of(block_mark);
        for (; offset < end; offset += step) {
            const std::string_view bytes = view(offset, step + mark.size());
            if (const std::size_t found = bytes.find(mark); found != std::string_view::npos) {
                return std::min(offset + found, end);
            }
            if (bytes.size() <= step) {
                break;
            }
        }
        return end;
    }

    /// Fills in the rest of `damage`, which ends at `end`.
    void examine(Damage& damage, std::uint64_t end) {
        const std::uint64_t size = end - damage.offset;
        if (damage.offset == 0) {
            damage.is_torn = size < file_header_size && file_header().starts_with(view(0, size));
        } else if (size < sizeof(BlockHeader)) {
            damage.is_torn =
                bytes_of(block_mark).starts_with(view(damage.offset, std::min(size, sizeof block_mark)));
        } else if (const std::optional<BlockHeader> header = header_at(damage.offset)) {
            damage.is_torn = size < sizeof(BlockHeader) + header->length;
            damage.recording = header->recording;
        }
    }

    std::optional<BlockHeader> header_at(std::uint64_t offset) {
        return header_in(view(offset, block_header_size));
    }

    /// The intact block at `offset`, which is moved past it.
    std::optional<Block> take_block(std::uint64_t& offset) {
        // Overlapping headers, each with a long payload that fails its checksum, must not make reading
        // quadratic.
        const bool is_over_budget = failed_bytes_ > 2 * length_ + 16 * max_payload_size;
        const std::optional<BlockHeader> header = is_over_budget ? std::nullopt : header_at(offset);
        if (!header || header->length > length_ - offset - block_header_size) {
            return std::nullopt;
        }
        std::optional<Block> block =
            decode_block(view(offset, block_header_size + header->length), expanded_);
        if (!block) {
            failed_bytes_ += header->length;
            return std::nullopt;
        }
        block->offset = offset;
        offset += block->stored_size;
        return block;
    }

private:
    std::string_view view(std::uint64_t offset, std::size_t size) {
        size = std::min(size, length_ - offset);
        if (offset < buffer_offset_ || offset + size > buffer_offset_ + buffer_.size()) {
            buffer_offset_ = offset;
            buffer_ = read_at(fd_, offset, std::min(std::max(size, buffer_size_), length_ - offset));
        }
        return std::string_view(buffer_).substr(offset - buffer_offset_, size);
    }

    int fd_;
    std::uint64_t length_;
    std::size_t buffer_size_;
    std::uint64_t buffer_offset_ = 0;
    std::uint64_t failed_bytes_ = 0;
    std::string buffer_;
    std::string expanded_;
};

bool has_file_header(int fd, std::uint64_t length, std::string_view name) {
    return length >= file_header_size && is_file_header(read_at(fd, 0, file_header_size), name);
}

bool is_known(BlockKind kind) {
    return (kind >= BlockKind::recording && kind <= BlockKind::symbols) || has_rows(kind);
}

}  // namespace

std::string file_header() {
    return header_for(format_version);
}

bool is_file_header(std::string_view bytes, std::string_view name) {
    if (bytes.size() < file_header_size || !bytes.starts_with(file_magic)) {
        return false;
    }
    std::uint32_t version = 0;
    std::memcpy(&version, &bytes[file_magic.size()], sizeof version);
    const bool is_intact = bytes.starts_with(header_for(version));
    if (is_intact && version > format_version) {
        throw needs_newer_release(fmt::format("{} has format version {}", name, version));
    }
    return is_intact;
}

std::optional<std::size_t> size_of_block(std::string_view bytes) {
    const std::optional<BlockHeader> header = header_in(bytes);
    return header ? std::optional(block_header_size + header->length) : std::nullopt;
}

std::optional<Block> decode_block(std::string_view bytes, std::string& expanded) {
    const std::optional<BlockHeader> header = header_in(bytes);
    if (!header) {
        return std::nullopt;
    }
    std::string_view payload = bytes.substr(block_header_size, header->length);
    if (payload.size() < header->length || checksum(payload) != header->payload_checksum) {
        return std::nullopt;
    }
    if ((header->flags & flag_compressed) != 0) {
        if (!decompress(payload, expanded)) {
            return std::nullopt;
        }
        payload = expanded;
    }
    return Block{.kind = header->kind,
                 .recording = header->recording,
                 .payload = payload,
                 .skippable = (header->flags & flag_skippable) != 0,
                 .stored_size = block_header_size + header->length};
}

Error unknown_block(const Block& block, std::string_view name, std::uint64_t offset) {
    return needs_newer_release(fmt::format("{} has a block of unknown kind {} at offset {}", name,
                                           static_cast<unsigned>(block.kind), offset));
}

std::string encode_block(const Block& block) {
    if (block.payload.size() > max_payload_size) {
        throw Error(fmt::format("a block of {} bytes is over the limit of {}", block.payload.size(),
                                max_payload_size));
    }
    const std::optional<std::string> smaller = compressed(block.payload, has_rows(block.kind));
    const std::string_view stored = smaller ? *smaller : block.payload;
    BlockHeader header{
        .mark = block_mark,
        .kind = block.kind,
        .flags = static_cast<std::uint16_t>((smaller ? flag_compressed : 0) |
                                            (block.skippable ? flag_skippable : 0)),
        .recording = block.recording,
        .length = static_cast<std::uint32_t>(stored.size()),
        .payload_checksum = checksum(stored),
    };
    header.header_checksum = checksum_of(header);
    return std::string(bytes_of(header)).append(stored);
}

std::vector<Damage> read_blocks(int fd, std::uint64_t length, std::string_view name,
                                const std::function<bool(const Block&)>& visit, std::uint64_t start) {
    BlockScanner scanner(fd, length, std::size_t{1} << 20U);
    std::vector<Damage> damage;
    std::uint64_t offset = std::max<std::uint64_t>(start, file_header_size);
    if (!has_file_header(fd, length, name)) {
        damage.push_back({.offset = 0, .reaches_end = true});
    }
    while (offset < length) {
        start = offset;
        const std::size_t count = damage.size();
        const bool in_damage = !damage.empty() && damage.back().reaches_end;
        const std::optional<Block> block = scanner.take_block(offset);
        if (!block) {
            offset = scanner.find_mark(start + 1, length);
            if (!in_damage) {
                damage.push_back({.offset = start, .reaches_end = true});
            }
            continue;
        }
        if (!is_known(block->kind) && !block->skippable) {
            throw unknown_block(*block, name, start);
        }
        if (is_known(block->kind) && !visit(*block)) {
            damage.push_back({.offset = start});
        }
        if (in_damage) {  // After the visit, since examine() can overwrite the block's payload.
            damage[count - 1].reaches_end = false;
            scanner.examine(damage[count - 1], start);
        }
    }
    if (!damage.empty() && damage.back().reaches_end) {
        scanner.examine(damage.back(), length);
    }
    return damage;
}

void read_intact_blocks(int fd, std::uint64_t length, std::string_view name, std::uint64_t begin,
                        std::uint64_t end, const std::function<bool(const Block&)>& visit) {
    if (!has_file_header(fd, length, name)) {
        return;
    }
    BlockScanner scanner(fd, length, 4096);
    std::uint64_t offset = scanner.find_mark(begin, end);
    while (offset < end && !scanner.header_at(offset)) {  // A payload can contain the mark's bytes.
        offset = scanner.find_mark(offset + 1, end);
    }
    while (offset < end) {
        const std::optional<Block> block = scanner.take_block(offset);
        if (!block || !is_known(block->kind) || !visit(*block)) {
            return;
        }
    }
}

}  // namespace op
