// Notices when a runtime changes code that has been sampled, by comparing it with an earlier copy.
//
// Without this, a name that is written late would be given to whatever lay at its address before.
#pragma once

#include "libop/format/tables.h"

#include <tsl/robin_set.h>

#include <functional>
#include <map>
#include <span>

namespace op {

class CodeWatch {
public:
    /// Gives fewer bytes, or none, where the memory cannot be read.
    using ReadMemory = std::function<std::string(RuntimeAddress, std::size_t)>;

    /// Each of `chunks` starts a CodeChange::chunk_size of code that has had a sample.
    void note_samples(std::span<const RuntimeAddress> chunks);
    void note_name(const GeneratedFunction& function);

    /// Reads the chunks that are due, and returns what has changed in them. The times are the record clock's.
    [[nodiscard]] std::vector<CodeChange> check(const ReadMemory& read, Nanoseconds now);
    [[nodiscard]] bool has_work(Nanoseconds now) const {
        return !due_.empty() || (has_new_samples_ && now >= next_round_);
    }

private:
    struct Chunk {
        std::string bytes;  ///< Empty until it has been read.
        Nanoseconds read_at = 0;
        std::uint8_t changes = 0;
        bool has_new_samples = false;
    };

    [[nodiscard]] bool is_due(RuntimeAddress start, const Chunk& chunk, Nanoseconds now) const;
    [[nodiscard]] bool is_near_name(RuntimeAddress start) const;

    std::map<RuntimeAddress, Chunk> chunks_;
    tsl::robin_set<std::uint64_t> named_pages_;
    std::vector<RuntimeAddress> due_;
    bool has_new_samples_ = false;
    Nanoseconds next_round_ = 0;
};

}  // namespace op
