// Shares out the limit on open files, so that what the profiled programs map can never leave the recorder
// unable to write its session or to answer opcontrol.
//
// The kernel gives out the lowest free number, so keeping no descriptor above some number leaves the rest.
#pragma once

#include <cstddef>
#include <cstdint>

namespace op {

/// Most files that are mapped never have a sample, and must leave room for those that do.
enum class FileNeed : std::uint8_t { mapped, sampled };

/// Whether a descriptor that has just been opened may stay open.
[[nodiscard]] bool may_keep_open(int fd, FileNeed need);

/// How many clients of the control socket may stay connected.
[[nodiscard]] std::size_t max_idle_clients();

/// Throws, with the cure, unless enough are free to run a recording.
void require_spare_descriptors();

/// A reason, for MappedImage::problem.
inline constexpr const char* out_of_descriptors =
    "the recorder had run out of file descriptors (see ulimit -n)";

}  // namespace op
