#include "libop/base/error.h"

#include <fmt/format.h>

#include <system_error>
#include <utility>

namespace op {
namespace {

std::string default_cure(int error_number) {
    switch (error_number) {
        case EACCES:
        case EPERM:
            return "Check its owner and permissions, or run as a user who has access.";
        case ENOSPC:
        case EDQUOT:
            return "Free some space, or use a folder on another file system.";
        case EROFS:
            return "Use a folder on a writable file system.";
        case EMFILE:
            return "Raise the limit on open files: ulimit -n.";
        case ENOENT:
        case ENOTDIR:
        case EISDIR:
            return "Check the path.";
        default:
            return {};
    }
}

}  // namespace

Error::Error(const std::string& cause, std::string cure, int error_number)
    : std::runtime_error(cause), cure_(std::move(cure)), error_number_(error_number) {}

std::string errno_text(int error_number) {
    return std::generic_category().message(error_number);
}

Error os_error(std::string_view action, int error_number, std::string cure) {
    return Error(fmt::format("{}: {}", action, errno_text(error_number)),
                 cure.empty() ? default_cure(error_number) : std::move(cure), error_number);
}

}  // namespace op
