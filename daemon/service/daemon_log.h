// The file that a detached daemon's standard output and error go to.
#pragma once

#include "libop/files/directory.h"

namespace op {

class DaemonLog {
public:
    /// It takes a small share of `max_size`, unless that is 0.
    DaemonLog(Directory sessions, std::uint64_t max_size);

    [[nodiscard]] int fd() const { return file_.get(); }

    /// If it has outgrown its share: renames it, in place of the one before, and begins another.
    void rotate_if_full();

private:
    Directory sessions_;
    std::uint64_t most_size_;
    UniqueFd file_;
};

}  // namespace op
