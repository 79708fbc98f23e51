// A process that tidies up after this one, even if this one is killed.
#pragma once

#include "libop/base/unique_fd.h"

#include <functional>

namespace op {

class Guardian {
public:
    /// Forks, so make it before any thread. The child runs `work` with an fd that becomes readable when the
    /// guardian is destroyed or its process has gone, and exits with what that returns.
    explicit Guardian(const std::function<int(int gone)>& work);
    Guardian(const Guardian&) = delete;
    Guardian& operator=(const Guardian&) = delete;
    /// Waits for the child.
    ~Guardian();

    /// Ends the child, as there is nothing left for it to do.
    void dismiss() const;

    static void wait_until_gone(int gone);

private:
    UniqueFd alive_;
    pid_t child_ = -1;
};

}  // namespace op
