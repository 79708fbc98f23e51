#include "daemon/retain/old_generation.h"

#include <fcntl.h>

#include <algorithm>
#include <ranges>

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

void OldGeneration::read_tables_backwards(
    const std::function<void(std::uint32_t, const TablesPage&)>& visit) {
    const std::vector<FileLength> files = files_of(layout::FileKind::tables);
    for (const FileLength& file : std::views::reverse(files)) {
        std::vector<std::uint64_t> offsets;
        read(file, [&](const Block& block) {
            offsets.push_back(block.offset);
            return true;
        });
        const UniqueFd fd = directory_.open_file(file.name, O_RDONLY);
        const std::string path = directory_.path_of(file.name);
        for (const std::uint64_t offset : std::views::reverse(offsets)) {
            throw_if_stopped();
            bool is_read = false;
            read_intact_blocks(fd.get(), file.length, path, offset, offset + 1, [&](const Block& block) {
                if (const auto page = block.kind == BlockKind::tables
                                          ? decode_entry<TablesPage>(block.payload)
                                          : std::nullopt) {
                    visit(block.recording, *page);
                }
                return is_read = true;
            });
            if (!is_read) {  // Going on would drop the callers of its frames.
                throw Error(path + " changed while it was being compacted");
            }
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
