// A session that is written under a temporary name, and renamed when it is complete.
#pragma once

#include "libop/base/tool.h"
#include "libop/files/directory.h"

#include <unistd.h>

#include <tuple>

namespace op {

/// Removed with its files, unless it was published.
class DraftSession {
public:
    explicit DraftSession(Directory sessions) : sessions_(std::move(sessions)) {
        for (unsigned number = 0; name_.empty() || sessions_.contains(name_); ++number) {
            name_ = ".draft." + std::to_string(getpid()) + "." + std::to_string(number);
        }
        std::ignore = folder();
    }
    DraftSession(const DraftSession&) = delete;
    DraftSession& operator=(const DraftSession&) = delete;
    ~DraftSession() {
        try {
            sessions_.remove(name_);
        } catch (const std::exception& error) {
            notice(error.what());
        }
    }

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] Directory folder() const { return sessions_.make_directory(name_); }
    void publish(const std::string& name) const { sessions_.rename(name_, name); }

private:
    Directory sessions_;
    std::string name_;
};

}  // namespace op
