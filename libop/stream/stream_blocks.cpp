#include "libop/stream/stream_blocks.h"

#include "libop/base/error.h"
#include "libop/reader/reading_budget.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <utility>

namespace op {
namespace {

class StreamBuffer {
public:
    StreamBuffer(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

    /// Blocks until `size` bytes are available. Returns fewer only at the end of the input.
    std::string_view peek(std::size_t size) {
        while (buffer_.size() - start_ < size && !has_ended_) {
            read_more();
        }
        return std::string_view(buffer_).substr(start_, size);
    }

    void skip(std::size_t size) {
        start_ += size;
        offset_ += size;
    }
    [[nodiscard]] std::uint64_t offset() const { return offset_; }

private:
    void read_more() {
        constexpr std::size_t piece = std::size_t{64} << 10U;
        if (start_ > buffer_.size() / 2) {
            buffer_.erase(0, std::exchange(start_, 0));
        }
        const std::size_t size = buffer_.size();
        buffer_.resize(size + piece);
        pollfd input{fd_, POLLIN};
        poll(&input, 1, -1);  // Whoever made the pipe may have left it non-blocking.
        const ssize_t count = read(fd_, &buffer_[size], piece);
        // Treat a connection reset as a truncated stream.
        if (count < 0 && errno != EINTR && errno != EAGAIN && errno != ECONNRESET) {
            throw os_error("cannot read " + name_);
        }
        has_ended_ = count == 0 || (count < 0 && errno == ECONNRESET);
        buffer_.resize(size + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }

    int fd_;
    std::string name_;
    std::string buffer_;
    std::size_t start_ = 0;
    std::uint64_t offset_ = 0;
    bool has_ended_ = false;
};

void expect_header(std::string_view bytes, const std::string& name) {
    if (is_file_header(bytes, name)) {
        return;
    }
    if (file_header().starts_with(bytes)) {
        throw Error(fmt::format("{} ends before its first recording is described", name),
                    "Nothing was recorded into it. See what operf said.");
    }
    throw Error(
        fmt::format("{} is not a stream of opkin's", name),
        "Give what 'operf --stream' wrote, uncompressed and with nothing before it. Over ssh, leave out -t.");
}

}  // namespace

std::vector<Damage> read_streamed_blocks(int fd, const std::string& name, const std::function<void()>& begin,
                                         const std::function<bool(const Block&)>& visit) {
    constexpr std::size_t max_damage_reports = 100;
    StreamBuffer stream(fd, name);
    expect_header(stream.peek(file_header_size), name);
    std::vector<Damage> damage;
    bool in_damage = false;
    std::uint64_t failed_bytes = 0;
    std::string expanded;
    ReadingBudget budget;
    while (!stream.peek(1).empty()) {
        const std::uint64_t offset = stream.offset();
        // A damaged block may contain a symbol table, whose own file header does not start a new stream.
        if (!in_damage && is_file_header(stream.peek(file_header_size), name)) {
            stream.skip(file_header_size);
            begin();
            continue;
        }
        const std::size_t size = size_of_block(stream.peek(block_header_size)).value_or(0);
        const std::optional<Block> block =
            size != 0 ? decode_block(stream.peek(size), expanded) : std::nullopt;
        if (block && block->kind > last_block_kind && !block->skippable) {
            throw unknown_block(*block, name, offset);
        }
        if (block) {
            budget.charge(
                {.kind = block->kind, .payload = block->payload, .stored_size = size, .offset = offset},
                name);
        }
        const bool is_bad = !block || (block->kind <= last_block_kind && !visit(*block));
        if (is_bad && !in_damage && damage.size() < max_damage_reports) {
            const bool is_cut =
                stream.peek(std::max(size, block_header_size)).size() < std::max(size, block_header_size);
            damage.push_back({.offset = offset, .is_torn = is_cut});
        }
        in_damage = is_bad;
        // After a bad block, look for the next at every byte. Limit the failed checksums, or overlapping fake
        // headers would make that quadratic.
        failed_bytes += block ? 0 : size;
        const bool is_over_limit = failed_bytes > 2 * offset + 4 * max_payload_size;
        stream.skip(block || (is_over_limit && size != 0) ? stream.peek(size).size() : 1);
    }
    if (in_damage) {
        damage.back().reaches_end = true;
    }
    return damage;
}

}  // namespace op
