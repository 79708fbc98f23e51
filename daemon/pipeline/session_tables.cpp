#include "daemon/pipeline/session_tables.h"

#include "libop/base/file_io.h"
#include "libop/base/file_owner.h"
#include "libop/elf/elf_file.h"
#include "libop/writer/session_writer.h"

#include <fmt/format.h>

namespace op {
namespace {

std::string identity_of(const TrackedImage& image) {
    const FileStamp& stamp = image.info.stamp;
    return fmt::format("{} {} {} {} {} {} {} {} {}", stamp.device, stamp.inode, stamp.changed,
                       image.head_hash, image.info.load_address.value,
                       image.info.kind == ImageKind::vdso ? image.file.get() : 0,
                       std::hash<std::string>{}(image.symbol_table), image.problem, image.info.path);
}

std::string build_id_of(const TrackedImage& image) {
    const std::unique_ptr<ElfFile> elf =
        image.file ? ElfFile::open(descriptor_path(image.file.get())) : nullptr;
    constexpr std::size_t most_size = 64;
    return elf ? elf->build_id().substr(0, most_size) : "";
}

}  // namespace

void SessionTables::restart() {
    const std::uint32_t next = serial_ + 1;
    *this = {};
    serial_ = next;
}

void SessionTables::forget_images() {
    ++serial_;
    by_identity_.clear();
    sample_files_.clear();
}

void SessionTables::tidy() {
    constexpr std::size_t most_remembered = 2048;
    if (by_identity_.size() > most_remembered) {
        by_identity_.clear();
        std::erase_if(sample_files_, [](const auto& entry) { return entry.second.use_count() == 1; });
    }
}

ImageId SessionTables::describe(const std::shared_ptr<TrackedImage>& image) {
    const bool has_content = image->info.kind != ImageKind::anonymous;
    const std::pmr::string identity(has_content ? identity_of(*image) : "");
    Described known = has_content ? by_identity_[identity] : Described{};
    if (known.id == ImageId::none) {
        ImageInfo& info = page_.images.emplace_back(image->info);
        known.id = info.id = static_cast<ImageId>(++last_image_);
        info.build_id = build_id_of(*image);
        info.owner = image->file ? std::optional(owner_of_file(image->file.get())) : std::nullopt;
        if (has_content) {
            sample_files_[known.id] = known.sample_file =
                std::allocate_shared<std::pmr::string>(sample_files_.get_allocator(), sample_file_name(info));
            by_identity_[identity] = known;
            to_keep_.push_back({known.id, image});
        }
    }
    image->described = {serial_, known.id, known.sample_file};
    return known.id;
}

ContextId SessionTables::describe(LiveTask& task) {
    task.context = static_cast<ContextId>(++last_context_);
    page_.contexts.push_back({task.context, task.start.id, task.process->executable, task.comm, task.cgroup});
    return task.context;
}

std::string SessionTables::sample_file_of(ImageId image) const {
    const auto found = sample_files_.find(image);
    if (found != sample_files_.end()) {
        return std::string(*found->second);
    }
    return sample_file_name({.kind = image == ImageId::none ? ImageKind::unknown : ImageKind::anonymous});
}

}  // namespace op
