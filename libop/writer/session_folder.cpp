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
    // Not the device, whose number can change at a boot. Nobody can set a birth time.
    struct statx status{};
    if (statx(session.fd(), "..", 0, STATX_INO | STATX_BTIME, &status) != 0) {
        return {};
    }
    const statx_timestamp birth = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : statx_timestamp{};
    return fmt::format("{} {}.{:09}", status.stx_ino, birth.tv_sec, birth.tv_nsec);
}

SessionFolder::SessionFolder(Directory folder, SpaceUse use)
    : folder_(std::move(folder)),
      manifest_lock_(folder_.open_file(layout::manifest, O_RDWR | O_CREAT)),
      space_(use) {
    struct flock lock{.l_type = F_WRLCK};
    fcntl(manifest_lock_.get(), F_OFD_SETLK, &lock);
}

SessionFolder::~SessionFolder() {
    for (const std::string& name : reserved_) {
        try {  // Cutting a file to its own length gives back the room beyond.
            const UniqueFd file = folder_.open_file(name, O_WRONLY);
            std::ignore = ftruncate(file.get(), lseek(file.get(), 0, SEEK_END));
        } catch (const Error&) {
            continue;  // It has gone, and its room with it.
        }
    }
}

std::uint64_t SessionFolder::append(const std::string& file_name, std::string_view blocks) {
    const UniqueFd file = folder_.open_file(file_name, O_WRONLY | O_CREAT);
    const auto size = static_cast<std::uint64_t>(lseek(file.get(), 0, SEEK_END));
    const std::uint64_t start = size < file_header_size ? 0 : size;
    const std::string with_header = start == 0 ? file_header().append(blocks) : "";
    const std::string_view bytes = start == 0 ? with_header : blocks;
    lseek(file.get(), static_cast<off_t>(start), SEEK_SET);
    const std::uint64_t length = start + bytes.size();
    const std::uint64_t growth = room_taken(length) - room_taken(start);
    try {
        if (growth != 0 && !layout::holds_accounts(file_name)) {
            space_.check(file.get(), growth, start == 0, folder_.path_of(file_name));
        }
        write_all(file.get(), bytes, folder_.path_of(file_name));
    } catch (const Error&) {
        if (ftruncate(file.get(), static_cast<off_t>(start)) == 0 && start == 0) {
            folder_.remove(file_name);
        }
        throw;
    }
    growth_ += growth;
    space_.add(growth, start == 0);
    return length;
}

void SessionFolder::reserve_room(const std::string& file_name, std::uint64_t bytes) {
    const auto length = static_cast<off_t>(append(file_name, {}));
    reserved_.insert(file_name);
    const UniqueFd file = folder_.open_file(file_name, O_WRONLY);
    if (fallocate(file.get(), FALLOC_FL_KEEP_SIZE, length, static_cast<off_t>(bytes)) != 0 &&
        (errno == ENOSPC || errno == EDQUOT)) {
        const int reason = errno;
        throw os_error("cannot write " + folder_.path_of(file_name), reason);
    }
}

/// Segments count too, so that a damaged manifest never leads to a number being used twice.
std::uint32_t SessionFolder::next_recording() const {
    std::uint32_t last = 0;
    const int manifest = manifest_lock_.get();
    std::ignore = read_blocks(manifest, stamp_of(manifest).value_or(FileStamp{}).size,
                              folder_.path_of(layout::manifest), [&](const Block& block) {
                                  last = std::max(last, block.recording);
                                  return true;
                              });
    for (const std::string& name : folder_.list()) {
        last = std::max(
            last, static_cast<std::uint32_t>(parse_number(name.substr(name.find('.') + 1)).value_or(0)));
    }
    return last + 1;
}

bool SessionFolder::was_removed() const {
    return is_unlinked(manifest_lock_.get());
}

}  // namespace op
