// Keeps the recorder's files from taking disk space that other programs may need.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace op {

/// The space available to this user. It excludes blocks reserved for root, and respects quotas.
struct FreeSpace {
    std::uint64_t bytes = UINT64_MAX;
    std::uint64_t files = UINT64_MAX;
    std::uint64_t total_bytes = 0;
};

/// For the file system that `fd` is on. Unlimited if that reports no figures.
[[nodiscard]] FreeSpace free_space_at(int fd);

enum class SpaceUse : std::uint8_t {
    unlimited,  ///< The user asked for these very files, as with opimport.
    essential,  ///< Samples and function tables.
    optional,   ///< Copies of images, which reports can do without.
};

/// Allows any write that leaves a safety margin free. Inside the margin, the total written is limited to a
/// small share of the free space. So a recording works on a nearly full disk, but never fills it.
class SpaceBudget {
public:
    explicit SpaceBudget(SpaceUse use) : use_(use) {}

    [[nodiscard]] bool allows(const FreeSpace& free, std::uint64_t bytes, bool is_new_file) const;
    /// Throws, with ENOSPC, unless `bytes` may be written to `name`, which is on the file system of `fd`.
    void check(int fd, std::uint64_t bytes, bool is_new_file, const std::string& name) const;

    void add(std::uint64_t bytes, bool is_new_file);
    /// Call after removing files, with an upper bound on what remains.
    void lower_to(std::uint64_t bytes, std::uint64_t files);

private:
    SpaceUse use_;
    std::atomic<std::uint64_t> bytes_ = 0;
    std::atomic<std::uint64_t> files_ = 0;
};

}  // namespace op
