#pragma once

#include <sys/mman.h>

#include <span>
#include <utility>

namespace op {

/// Owns a mapping of a descriptor.
class MappedMemory {
public:
    MappedMemory() = default;

    /// Empty on failure, with errno set.
    MappedMemory(int fd, std::size_t size, off_t offset = 0, int protection = PROT_READ | PROT_WRITE,
                 int flags = MAP_SHARED) {
        void* start = mmap(nullptr, size, protection, flags, fd, offset);
        if (start != MAP_FAILED) {
            bytes_ = {static_cast<char*>(start), size};
        }
    }
    MappedMemory(MappedMemory&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
    MappedMemory& operator=(MappedMemory&& other) noexcept {
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~MappedMemory() {
        if (!bytes_.empty()) {
            munmap(bytes_.data(), bytes_.size());
        }
    }

    [[nodiscard]] std::span<char> bytes() const { return bytes_; }
    explicit operator bool() const { return !bytes_.empty(); }

private:
    std::span<char> bytes_;
};

}  // namespace op
