// The file that a detached daemon's standard output and error go to.
#pragma once

#include "libop/files/directory.h"

namespace op {

class DaemonLog {
public:
    /// The log is rotated at 1/64 of the session's `max_size`, or never if that is 0.
    DaemonLog(Directory sessions, std::uint64_t max_size);

    [[nodiscard]] int fd() const { return file_.get(); }

    /// A full log replaces oprofiled.log.1, and a new one is opened.
    void rotate_if_full();

private:
    Directory sessions_;
    std::uint64_t max_size_;
    UniqueFd file_;
};

}  // namespace op
