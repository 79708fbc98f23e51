// Reads sessions, finished or still being written, damaged or whole.
#pragma once

#include "libop/store/sample_block.h"
#include "libop/store/session.h"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace op {

class SessionReader {
public:
    /// Reads all but the sample rows of each `SESSION-DIR/samples/NAME`. Several are summed. Throws for
    /// a folder that is no session, cannot be read, or needs a newer release.
    explicit SessionReader(const std::vector<std::string>& folders);
    ~SessionReader();
    SessionReader(const SessionReader&) = delete;
    SessionReader& operator=(const SessionReader&) = delete;

    [[nodiscard]] Session& session() { return session_; }

    /// Streams the rows that were there when the reader was made. Their ids and event index are the
    /// Session's, and `recording` indexes its recordings. Damage met on the way adds to its warnings.
    /// Call it once.
    using SampleVisitor = std::function<void(const SampleBlock& block, std::uint32_t recording)>;
    void read_samples(const SampleVisitor& visit);

private:
    class Folder;

    Session session_;
    std::vector<std::unique_ptr<Folder>> folders_;
};

}  // namespace op
