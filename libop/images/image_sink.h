// Where kept images go: the image store, or a stream.
#pragma once

#include <string>
#include <string_view>

namespace op {

/// Storing throws on failure, and does nothing if that content is there already.
class ImageSink {
public:
    ImageSink() = default;
    ImageSink(ImageSink&&) = default;
    ImageSink& operator=(ImageSink&&) = default;
    virtual ~ImageSink() = default;

    /// Copies the file, whose content should have `hash`. False, with nothing stored, if it does not.
    [[nodiscard]] virtual bool store_file(int fd, const std::string& hash) const = 0;

    /// Takes what encode_symbols() gave, and returns its hash.
    [[nodiscard]] virtual std::string store_symbols(std::string_view table) const = 0;

    /// By its name in an image store.
    [[nodiscard]] virtual bool holds(const std::string& name) const = 0;
    [[nodiscard]] virtual bool was_removed() const { return false; }
};

}  // namespace op
