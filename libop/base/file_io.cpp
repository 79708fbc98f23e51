#include "libop/base/file_io.h"

#include "libop/base/error.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>

namespace op {

std::string descriptor_path(int fd) {
    return fmt::format("/proc/self/fd/{}", fd);
}

UniqueFd open_regular_file(const std::string& path) {
    const UniqueFd handle{open(path.c_str(), O_PATH | O_CLOEXEC)};
    struct stat status{};
    if (!handle || fstat(handle.get(), &status) != 0) {
        return {};
    }
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return {};
    }
    constexpr int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    UniqueFd file{open(descriptor_path(handle.get()).c_str(), flags)};
    if (!file && errno == ENOENT) {  // /proc is not mounted.
        file.reset(open(path.c_str(), flags));
    }
    return file;
}

std::optional<std::string> read_all(int fd, std::size_t limit) {
    std::string content;
    std::array<char, 65536> buffer;
    while (true) {
        const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
        if (count < 0) {
            return std::nullopt;
        }
        if (count == 0) {
            return content;
        }
        content.append(buffer.data(), static_cast<std::size_t>(count));
        if (content.size() > limit) {
            errno = EFBIG;
            return std::nullopt;
        }
    }
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
    const UniqueFd file = open_regular_file(path);
    return file ? read_all(file.get(), limit) : std::nullopt;
}

std::string read_at(int fd, std::uint64_t offset, std::size_t size) {
    // `size` may come from a damaged header, so allocate only as much as the file really has.
    std::size_t first_chunk = std::size_t{1} << 20U;
    if (struct stat status{}; size > first_chunk && fstat(fd, &status) == 0) {
        const auto length = static_cast<std::uint64_t>(status.st_size);
        first_chunk += length - std::min(length, offset);
    }
    std::string bytes;
    std::size_t done = 0;
    while (done < size) {
        bytes.resize(std::min(size, std::max(first_chunk, 2 * done)));
        const ssize_t count = TEMP_FAILURE_RETRY(
            pread(fd, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)));
        if (count <= 0) {
            break;
        }
        done += static_cast<std::size_t>(count);
    }
    bytes.resize(done);
    return bytes;
}

std::optional<std::string> read_link(const std::string& path) {
    std::array<char, PATH_MAX> buffer;
    const ssize_t length = readlink(path.c_str(), buffer.data(), buffer.size());
    if (length < 0) {
        return std::nullopt;
    }
    return std::string(buffer.data(), static_cast<std::size_t>(length));
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
    while (!bytes.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
        if (count < 0) {
            const int reason = errno;
            throw os_error(fmt::format("cannot write {}", name), reason);
        }
        bytes.remove_prefix(static_cast<std::size_t>(count));
    }
}

}  // namespace op
