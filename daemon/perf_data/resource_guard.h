// Ends an import that takes more memory or time than its input's size can explain.
//
// A few records can ask for a great deal, as each fork copies all of a process's mappings. One limit on the
// whole is surer than one for each such way.
#pragma once

#include "daemon/perf_data/perf_file.h"

namespace op {

class ResourceGuard {
public:
    explicit ResourceGuard(const PerfFile& file);

    /// Throws past a limit. Call it after each small piece of work.
    void check() const;

private:
    struct Usage {
        std::uint64_t peak_memory = 0;
        Nanoseconds cpu_time = 0;

        static Usage now();
    };

    std::string name_;
    Usage start_ = Usage::now();
    Usage allowed_;
};

}  // namespace op
