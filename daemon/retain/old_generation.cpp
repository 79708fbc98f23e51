#include "daemon/retain/old_generation.h"

#include <fcntl.h>

#include <algorithm>

namespace op {

std::vector<FileLength> OldGeneration::files_of(layout::FileKind kind) const {
    std::vector<FileLength> files;
    std::ranges::copy_if(files_, std::back_inserter(files),
                         [kind](const FileLength& file) { return layout::kind_of_file(file.name) == kind; });
    return files;
}

void OldGeneration::read(const FileLength& file, const std::function<bool(const Block&)>& visit) {
    std::uint32_t newest = 0;
    const auto visit_unless_stopped = [&](const Block& block) {
        throw_if_stopped();
        newest = std::max(newest, block.recording);
        return visit(block);
    };
    for (const Damage& found : read_blocks(directory_.open_file(file.name, O_RDONLY).get(), file.length,
                                           directory_.path_of(file.name), visit_unless_stopped)) {
        if (!found.is_torn) {
            damage_.try_emplace(file.name,
                                FirstDamage{found.offset, found.reaches_end ? found.recording : newest});
        }
    }
}

void OldGeneration::expect(const FileLength& file, std::uint32_t recording) {
    const auto found = std::ranges::lower_bound(files_, file.name, {}, &FileLength::name);
    const std::uint64_t length = found != files_.end() && found->name == file.name ? found->length : 0;
    if (length < file.length) {
        damage_.try_emplace(file.name, FirstDamage{length, recording});
    }
}

void OldGeneration::throw_if_stopped() const {
    if (stop_.stop_requested()) {
        throw CompactionStopped{};
    }
}

}  // namespace op
