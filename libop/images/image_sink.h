// Where kept images go: the image store, or a stream.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace op {

/// Called before each write of a copy, which is made while the result is held. It may throw.
using WriteLock = std::function<std::unique_lock<std::mutex>()>;

/// Storing throws on failure, and does nothing if that content is already stored.
class ImageSink {
public:
    ImageSink() = default;
    ImageSink(ImageSink&&) = default;
    ImageSink& operator=(ImageSink&&) = default;
    virtual ~ImageSink() = default;

    /// Copies the file. Returns false and stores nothing if its content does not have `hash`.
    [[nodiscard]] virtual bool store_file(int fd, const std::string& hash,
                                          const WriteLock& lock = {}) const = 0;

    /// Stores the result of encode_symbols(), and returns its hash.
    [[nodiscard]] virtual std::string store_symbols(std::string_view table) const = 0;

    /// `name` is a file name in the image store.
    [[nodiscard]] virtual bool holds(const std::string& name) const = 0;
    [[nodiscard]] virtual bool was_removed() const { return false; }
};

}  // namespace op
