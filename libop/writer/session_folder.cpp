#include "libop/writer/session_folder.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/format/block.h"
#include "libop/format/layout.h"
#include "libop/images/disk_use.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

namespace op {

std::string directory_id_of(const Directory& session) {
    // Uses the inode and birth time, which cannot be forged. The device number can change at a reboot.
    struct statx status{};
    if (statx(session.fd(), "..", 0, STATX_INO | STATX_BTIME, &status) != 0) {
        return {};
    }
    const statx_timestamp birth = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : statx_timestamp{};
    return fmt::format("{} {}.{:09}", status.stx_ino, birth.tv_sec, birth.tv_nsec);
}

SessionFolder::SessionFolder(Directory dir, SpaceUse use)
    : dir_(std::move(dir)), manifest_lock_(dir_.open_file(layout::manifest, O_RDWR | O_CREAT)), space_(use) {
    struct flock lock{.l_type = F_WRLCK};
    fcntl(manifest_lock_.get(), F_OFD_SETLK, &lock);
}

SessionFolder::~SessionFolder() {
    for (const std::string& name : reserved_) {
        try {  // Truncating a file to its own length frees the space preallocated beyond it.
            const UniqueFd file = dir_.open_file(name, O_WRONLY);
            std::ignore = ftruncate(file.get(), lseek(file.get(), 0, SEEK_END));
        } catch (const Error&) {
            continue;  // The file is gone, and so is its space.
        }
    }
}

std::uint64_t SessionFolder::append(const std::string& file_name, std::string_view blocks) {
    const UniqueFd file = dir_.open_file(file_name, O_WRONLY | O_CREAT);
    const auto size = static_cast<std::uint64_t>(lseek(file.get(), 0, SEEK_END));
    const std::uint64_t start = size < file_header_size ? 0 : size;
    const std::string with_header = start == 0 ? file_header().append(blocks) : "";
    const std::string_view bytes = start == 0 ? with_header : blocks;
    lseek(file.get(), static_cast<off_t>(start), SEEK_SET);
    const std::uint64_t length = start + bytes.size();
    const std::uint64_t growth = disk_usage(length) - disk_usage(start);
    try {
        if (growth != 0 && !layout::holds_accounts(file_name)) {
            space_.check(file.get(), growth, start == 0, dir_.path_of(file_name));
        }
        write_all(file.get(), bytes, dir_.path_of(file_name));
    } catch (const Error&) {
        if (ftruncate(file.get(), static_cast<off_t>(start)) == 0 && start == 0) {
            dir_.remove(file_name);
        }
        throw;
    }
    growth_ += growth;
    space_.add(growth, start == 0);
    return length;
}

void SessionFolder::reserve_space(const std::string& file_name, std::uint64_t bytes) {
    const auto length = static_cast<off_t>(append(file_name, {}));
    reserved_.insert(file_name);
    const UniqueFd file = dir_.open_file(file_name, O_WRONLY);
    if (fallocate(file.get(), FALLOC_FL_KEEP_SIZE, length, static_cast<off_t>(bytes)) != 0 &&
        (errno == ENOSPC || errno == EDQUOT)) {
        const int reason = errno;
        throw os_error("cannot write " + dir_.path_of(file_name), reason);
    }
}

/// Also looks at file names, so that a damaged manifest cannot cause a number to be used twice.
std::uint32_t SessionFolder::next_recording() const {
    std::uint32_t last = 0;
    const int manifest = manifest_lock_.get();
    std::ignore = read_blocks(manifest, stamp_of(manifest).value_or(FileStamp{}).size,
                              dir_.path_of(layout::manifest), [&](const Block& block) {
                                  last = std::max(last, block.recording);
                                  return true;
                              });
    for (const std::string& name : dir_.list()) {
        last = std::max(
            last, static_cast<std::uint32_t>(parse_number(name.substr(name.find('.') + 1)).value_or(0)));
    }
    return last + 1;
}

bool SessionFolder::was_removed() const {
    return is_unlinked(manifest_lock_.get());
}

}  // namespace op
