#include "daemon/foreground/stream_target.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/files/file_access.h"
#include "libop/files/users.h"

#include <elf.h>
#include <fcntl.h>

namespace op {
namespace {

constexpr const char* cure =
    "Give a file or a pipe, as in 'operf --stream=- ./program | ssh HOST opimport -'.";

bool is_same_file(const struct stat& file, int fd) {
    struct stat status{};
    return fstat(fd, &status) == 0 && status.st_dev == file.st_dev && status.st_ino == file.st_ino &&
           !S_ISCHR(status.st_mode);
}

/// In "operf --stream ./program input" the program would be taken as the file to write.
void refuse_program(const std::string& path) {
    const UniqueFd file = open_regular_file(path);
    const std::string start = file ? read_at(file.get(), 0, SELFMAG) : "";
    if (start == ELFMAG || start.starts_with("#!")) {
        throw Error(path + " is a program, and --stream would write over it",
                    "Name the stream's file before the command: operf --stream=run.opkin ./program");
    }
}

UniqueFd take_standard_output() {
    UniqueFd file(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    if (!file || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        throw os_error("cannot stream to standard output");
    }
    return file;
}

}  // namespace

std::shared_ptr<StreamWriter> open_stream(const std::string& path) {
    struct stat status{};
    const bool is_output =
        path == "-" || (stat(path.c_str(), &status) == 0 && is_same_file(status, STDOUT_FILENO));
    const bool is_new = !is_output && lstat(path.c_str(), &status) != 0;
    const std::string name = path == "-" ? "standard output" : path;
    if (is_output && fstat(STDOUT_FILENO, &status) == 0 && is_same_file(status, STDERR_FILENO)) {
        throw Error("standard error goes to " + name + " too, and would damage the stream",
                    "Leave out 2>&1.");
    }
    if (!is_output) {
        refuse_program(path);
    }
    UniqueFd file =
        is_output
            ? take_standard_output()
            : UniqueFd(open(path.c_str(), O_WRONLY | (is_new ? O_CREAT | O_EXCL : 0) | O_CLOEXEC | O_NOCTTY,
                            S_IRUSR | S_IWUSR));
    if (!file || fstat(file.get(), &status) != 0) {
        const int reason = errno;
        throw os_error("cannot write " + name, reason, reason == EISDIR ? cure : "");
    }
    if (isatty(file.get()) != 0 || S_ISBLK(status.st_mode)) {
        throw Error(name + (S_ISBLK(status.st_mode) ? " is a disk" : " is a terminal") +
                        ", which is no place for a stream",
                    cure);
    }
    if (S_ISREG(status.st_mode)) {
        fchmod(file.get(), S_IRUSR | S_IWUSR);
    }
    if (const std::optional<UserIds> caller = sudo_caller(); caller && is_new) {
        const auto [user, group] = *caller;
        FileAccess{user, group}.apply(file.get());
    }
    return std::make_shared<StreamWriter>(std::move(file), name, !is_output);
}

}  // namespace op
