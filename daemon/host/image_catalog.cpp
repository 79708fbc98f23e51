#include "daemon/host/image_catalog.h"

#include "daemon/images/file_finder.h"
#include "daemon/images/mount_ages.h"
#include "daemon/jit/jit_files.h"
#include "libop/base/file_io.h"
#include "libop/session/generated_code.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>

namespace op {
namespace {

constexpr const char* vdso_name = "[vdso]";

/// Shared and huge anonymous memory have an inode, but no file that holds a program.
bool is_anonymous(const CodeMapped& mapping) {
    const std::string_view path = mapping.path;
    return mapping.inode == 0 || path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage") ||
           path.starts_with("/SYSV");
}

std::string read_vdso(const CodeMapped& mapping, bool like_ours) {
    constexpr std::size_t most_size = std::size_t{1} << 20U;
    const std::size_t size = std::min(mapping.end - mapping.start, most_size);
    if (const std::uint64_t ours = getauxval(AT_SYSINFO_EHDR); like_ours && ours != 0) {
        if (std::string bytes = read_at(open_regular_file("/proc/self/mem").get(), ours, size);
            !bytes.empty()) {
            return bytes;
        }
    }
    return read_at(open_regular_file(fmt::format("/proc/{}/mem", mapping.task.tid)).get(),
                   mapping.start.value, size);
}

}  // namespace

std::shared_ptr<TrackedImage> anonymous_image(const CodeMapped& mapping, const std::string& name) {
    auto image = std::make_shared<TrackedImage>();
    image->anonymous_name = name;
    image->mapped_by = mapping.task.pid;
    image->info = {.kind = ImageKind::anonymous,
                   .path = anonymous_label(name, mapping.task.pid, mapping.start, mapping.end),
                   .stamp = {.size = mapping.end - mapping.start},
                   .load_address = mapping.start};
    return image;
}

ImageCatalog::ImageCatalog() {
    watch_wall_clock();
    watch_mounts();
}

void ImageCatalog::attach_image(CodeMapped& mapping, Nanoseconds time) {
    std::string name = mapping.path.starts_with('[') ? mapping.path : "anon";
    if (mapping.inode == 0 && mapping.path == vdso_name) {
        mapping.image = vdso_image(mapping);
        mapping.offset = {};
        return;
    }
    if (!is_anonymous(mapping)) {
        mapping.image = file_image(mapping, time);
        // Some runtimes keep their code in a memfd or a scratch file.
        if ((!mapping.image->file && !mapping.image->is_let_go) || mapping.image->is_elf ||
            is_jitdump_path(mapping.path)) {
            return;
        }
        name = mapping.image->info.path;
    }
    mapping.image = anonymous_image(mapping, name);
    mapping.image->jit_home = name == "[vsyscall]" ? nullptr : jit_home_of(mapping.task.pid);
    mapping.offset = {};
}

void ImageCatalog::attach_images(ProcessSnapshot& process) {
    origins_.note_running(process.pid, process.time);
    UniqueFd memory;
    for (CodeMapped& mapping : process.mappings) {
        attach_image(mapping, process.time);
        if (mapping.image->file_system == FileSystem::plain) {
            continue;
        }
        if (!memory) {
            memory = open_regular_file(fmt::format("/proc/{}/mem", mapping.task.tid));
        }
        if (has_other_file_in_memory(mapping, memory.get())) {
            mapping.image = std::make_shared<TrackedImage>();
            mapping.image->info = {.kind = ImageKind::file, .path = plain_path(mapping.path)};
            mapping.image->problem = file_was_replaced;
        }
    }
}

std::shared_ptr<const JitHome> ImageCatalog::jit_home_of(std::uint32_t pid) {
    std::shared_ptr<const JitHome> home = jit_homes_[pid].lock();
    if (!home) {
        home = find_jit_home(pid);
        if (home && (home->lacks_descriptor || !may_keep_open(home->tmp.get(), FileNeed::mapped))) {
            home.reset();  // It is looked for again at the first sample.
        }
        jit_homes_[pid] = home;
    }
    return home;
}

void ImageCatalog::note_processes(std::span<const Change> changes) {
    if (!changes.empty()) {
        watch_mounts();
    }
    origins_.note(changes);
    for (const Change& change : changes) {
        if (const auto* created = std::get_if<TaskCreated>(&change.what);
            created != nullptr && created->task.pid == created->task.tid) {
            jit_homes_.erase(created->task.pid);
        }
    }
}

std::vector<std::shared_ptr<TrackedImage>> ImageCatalog::earlier_images(const FileKey& key) const {
    FileKey last = key;
    std::get<3>(last) = UINT64_MAX;
    std::vector<std::shared_ptr<TrackedImage>> images;
    std::for_each(files_.lower_bound(key), files_.upper_bound(last), [&](const auto& entry) {
        if (std::shared_ptr<TrackedImage> image = entry.second.lock()) {
            images.push_back(std::move(image));
        }
    });
    return images;
}

std::shared_ptr<TrackedImage> ImageCatalog::file_image(const CodeMapped& mapping, Nanoseconds time) {
    const std::string path = plain_path(mapping.path);
    FileKey key(mapping.inode, mapping.device, path, 0);
    const auto earlier =
        is_jitdump_path(path) ? std::vector<std::shared_ptr<TrackedImage>>{} : earlier_images(key);
    for (const std::shared_ptr<TrackedImage>& known : earlier) {
        if (known->has_unique_inode && serves_mapping(*known, time)) {
            return known;
        }
    }
    auto image = std::allocate_shared<TrackedImage>(files_.get_allocator());
    image->info = {.kind = ImageKind::file, .path = path};
    image->mapped_by = mapping.task.pid;
    hold_mapped_file(mapping, time, origins_.find(mapping.task.pid, time), earlier, *image);
    if (!image->file) {
        return image;
    }
    // A file with no name may be out of reach by its first sample.
    const bool is_needed_now = is_jitdump_path(path) || is_unlinked(image->file.get());
    let_go_unless_room(*image, is_needed_now ? FileNeed::sampled : FileNeed::mapped);
    for (const std::shared_ptr<TrackedImage>& known : earlier) {
        if (known->info.stamp == image->info.stamp &&
            (known->is_let_go ? image->is_let_go : serves_mapping(*known, time))) {
            return known;
        }
    }
    std::get<3>(key) = image->info.stamp.device;
    files_[key] = image;
    return image;
}

std::shared_ptr<TrackedImage> ImageCatalog::vdso_image(const CodeMapped& mapping) {
    const bool is_64_bit = mapping.start.value > UINT32_MAX;
    std::shared_ptr<TrackedImage>& known = vdsos_[is_64_bit];
    if (known && known->file) {
        return known;
    }
    known = std::make_shared<TrackedImage>();
    known->info = {.kind = ImageKind::vdso, .path = vdso_name};
    const std::string bytes = read_vdso(mapping, is_64_bit == (sizeof(void*) == 8));
    UniqueFd copy{memfd_create("vdso", MFD_CLOEXEC)};
    if (bytes.starts_with(ELFMAG) && write(copy.get(), bytes.data(), bytes.size()) == std::ssize(bytes)) {
        known->file = std::move(copy);
    } else {
        known->problem = "its process's memory could not be read";
    }
    return known;
}

void ImageCatalog::tidy() {
    watch_wall_clock();
    watch_mounts();
    std::erase_if(jit_homes_, [](const auto& entry) { return entry.second.expired(); });
    std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
}

}  // namespace op
