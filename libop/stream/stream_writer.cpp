#include "libop/stream/stream_writer.h"

#include "libop/base/content_hash.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/format/block.h"
#include "libop/format/layout.h"
#include "libop/format/message.h"
#include "libop/images/image_piece.h"
#include "libop/images/image_store.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

namespace op {
namespace {

bool is_regular(int fd) {
    struct stat status{};
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

/// The recorder handles signals only between writes, so a blocked write has to check for them itself.
bool has_pending_exit_signal() {
    sigset_t pending;
    sigpending(&pending);
    return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT},
                               [&](int number) { return sigismember(&pending, number) == 1; });
}

std::string encode_piece(const ImagePiece& piece) {
    return encode_block({.kind = BlockKind::image_piece, .payload = message::Encoder::encode(piece)});
}

}  // namespace

StreamWriter::StreamWriter(UniqueFd file, std::string name, bool replaces)
    : file_(std::move(file)),
      name_(std::move(name)),
      is_regular_(is_regular(file_.get())),
      replaces_(replaces) {}

std::uint64_t StreamWriter::append(const std::string& file_name, std::string_view blocks) {
    if (!layout::holds_accounts(file_name)) {
        check_space(essential_space_, blocks.size());
    }
    write(blocks);
    essential_space_.add(blocks.size(), false);
    return 0;
}

void StreamWriter::check_space(const SpaceBudget& budget, std::uint64_t bytes) const {
    if (is_regular_) {
        budget.check(file_.get(), bytes, false, name_);
    }
}

void StreamWriter::write(std::string_view blocks) const {
    const std::scoped_lock lock(mutex_);
    if (!has_begun_ && is_regular_ && replaces_ && ftruncate(file_.get(), 0) != 0) {
        throw os_error("cannot write " + name_);
    }
    const std::string with_header = has_begun_ ? "" : file_header().append(blocks);
    const std::string_view bytes = has_begun_ ? blocks : with_header;
    is_regular_ ? write_to_file(bytes) : write_to_pipe(bytes);
    has_begun_ = true;
}

void StreamWriter::write_to_file(std::string_view bytes) const {
    const off_t start = lseek(file_.get(), 0, SEEK_END);
    try {
        write_all(file_.get(), bytes, name_);
    } catch (const Error&) {
        std::ignore = ftruncate(file_.get(), start);
        throw;
    }
}

void StreamWriter::write_to_pipe(std::string_view bytes) const {
    constexpr int timeout_ms = 5000;
    while (!bytes.empty() && failure_ == 0) {
        pollfd output{file_.get(), POLLOUT};
        if (poll(&output, 1, timeout_ms) <= 0) {
            failure_ = is_ending_ || has_pending_exit_signal() ? ETIMEDOUT : 0;
            continue;
        }
        // PIPE_BUF bytes will not block after poll(). O_NONBLOCK would affect others who share the pipe.
        const ssize_t written =
            ::write(file_.get(), bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF));
        if (written >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(written));
        } else if (errno != EINTR && errno != EAGAIN) {
            failure_ = errno;
        }
    }
    if (failure_ == ENOSPC) {
        throw os_error("cannot write " + name_, ENOSPC);
    }
    if (failure_ != 0) {
        throw Error("cannot write " + name_ + ": " + errno_text(failure_),
                    "Keep the stream's reader going until operf ends. What it has read is a valid session.");
    }
}

bool StreamWriter::holds(const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    return sent_.contains(name);
}

void StreamWriter::mark_sent(std::string name) const {
    const std::scoped_lock lock(mutex_);
    sent_.insert(std::move(name));
}

bool StreamWriter::store_file(int fd, const std::string& hash, const WriteLock& lock) const {
    if (holds(hash)) {
        return true;
    }
    ImagePiece piece{.hash = hash, .size = stamp_of(fd).value_or(FileStamp{}).size};
    const auto send = [&](std::string_view bytes) {
        const auto writing = lock ? lock() : std::unique_lock<std::mutex>();
        check_space(copy_space_, piece.size - std::min(piece.size, piece.offset));
        piece.bytes = bytes;
        write(encode_piece(piece));
        copy_space_.add(bytes.size(), false);
        piece.offset += bytes.size();
    };
    if (hash_file(fd, send) != hash) {
        return false;
    }
    mark_sent(hash);
    return true;
}

std::string StreamWriter::store_symbols(std::string_view table) const {
    ImagePiece piece{.hash = content_hash(table), .is_symbols = true, .size = table.size()};
    if (!holds(symbols_file_name(piece.hash))) {
        check_space(essential_space_, table.size());
        essential_space_.add(table.size(), false);
        for (; piece.offset < table.size(); piece.offset += image_piece_size) {
            piece.bytes = table.substr(piece.offset, image_piece_size);
            write(encode_piece(piece));
        }
        mark_sent(symbols_file_name(piece.hash));
    }
    return piece.hash;
}

}  // namespace op
