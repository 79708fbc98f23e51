// The exception for a command that cannot go on. It is printed once, by run_tool().
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

namespace op {

class Error : public std::runtime_error {
public:
    /// `cause` is one line without a full stop. `cure` tells the user what to do, in whole sentences.
    explicit Error(const std::string& cause, std::string cure = {}, int error_number = 0);

    [[nodiscard]] const std::string& cure() const { return cure_; }
    /// The errno that caused it, or 0.
    [[nodiscard]] int error_number() const { return error_number_; }

private:
    std::string cure_;
    int error_number_;
};

[[nodiscard]] std::string errno_text(int error_number);

/// An Error that reads "ACTION: REASON". Without a `cure`, it gets the usual advice for that errno.
[[nodiscard]] Error os_error(std::string_view action, int error_number = errno, std::string cure = {});

}  // namespace op
