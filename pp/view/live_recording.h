// optop's own recording: operf, into a scratch directory that goes when optop does.
#pragma once

#include "libop/base/tool.h"
#include "pp/view/guardian.h"

#include <optional>

namespace op {

class LiveRecording {
public:
    /// `arguments` are operf's. Make it before any thread.
    explicit LiveRecording(const Arguments& arguments);
    LiveRecording(const LiveRecording&) = delete;
    LiveRecording& operator=(const LiveRecording&) = delete;
    ~LiveRecording() = default;

    [[nodiscard]] const std::string& session_dir() const { return session_dir_; }

    /// operf's, once that has ended.
    [[nodiscard]] std::optional<int> exit_status();

    /// Ends operf and any command. Prints what the command wrote, and operf's own words if that failed.
    void finish(bool has_failed);

private:
    std::string session_dir_;
    UniqueFd output_;    ///< The command's.
    UniqueFd messages_;  ///< operf's.
    UniqueFd statuses_;
    std::optional<int> status_;
    std::optional<Guardian> guardian_;
};

}  // namespace op
