#include "daemon/host/image_catalog.h"

#include "daemon/images/file_finder.h"
#include "daemon/images/mount_ages.h"
#include "daemon/jit/jit_files.h"
#include "daemon/system/task_memory.h"
#include "libop/base/file_io.h"
#include "libop/session/runtimes.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>

namespace op {
namespace {

constexpr const char* vdso_name = "[vdso]";

/// Shared and huge anonymous memory have an inode, but no file that holds a program.
bool has_no_file(const CodeMapped& mapped) {
    const std::string_view path = mapped.path;
    return mapped.inode == 0 || path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage") ||
           path.starts_with("/SYSV");
}

/// The kernel's own pages, such as the vdso, have names in brackets.
bool is_generated_code(const CodeMapped& mapped) {
    return is_jitdump_path(mapped.path) || (has_no_file(mapped) && !mapped.path.starts_with("[v"));
}

/// A copy in a memfd, from which it is read as any file is.
std::shared_ptr<ImageFile> copy_vdso(const CodeMapped& mapped, bool is_like_ours) {
    const std::size_t size = std::min(mapped.end - mapped.start, std::uint64_t{1} << 20U);
    const std::uint64_t ours = is_like_ours ? getauxval(AT_SYSINFO_EHDR) : 0;
    std::string bytes = ours != 0 ? read_at(open_regular_file("/proc/self/mem").get(), ours, size) : "";
    bytes = bytes.empty() ? read_task_memory(mapped.task, mapped.start, size) : bytes;
    const UniqueFd copy{memfd_create("vdso", MFD_CLOEXEC)};
    if (!bytes.starts_with(ELFMAG) || write(copy.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
        return nullptr;
    }
    return std::make_shared<ImageFile>(read_file_info(copy.get(), vdso_name), copy.get());
}

ImageRef missing_image(const CodeMapped& mapped, const char* problem,
                       std::optional<MappingReport> pending = {}) {
    return share_image({.info = {.kind = ImageKind::file, .path = plain_path(mapped.path)},
                        .problem = problem,
                        .pending = std::move(pending)});
}

Mapping pending_mapping(const MappingReport& report) {
    const CodeMapped& mapped = report.mapped;
    return {mapped.start, mapped.end, mapped.offset, missing_image(mapped, file_system_hung, report)};
}

/// Whether the file that is held for an earlier mapping of an inode is right for a new one too.
bool is_current(const MappedImage& image, Nanoseconds mapped_at) {
    return image.file->cached_stamp() == image.info.stamp &&
           !is_stamped_after(image.info.stamp.changed, mapped_at);
}

}  // namespace

ImageCatalog::ImageCatalog(HostThreads& threads, IdleMounts& mounts) : threads_(&threads), mounts_(&mounts) {
    tidy();
}

void ImageCatalog::note_changes(std::span<const Change> changes) {
    if (!changes.empty()) {
        watch_mounts();
    }
    origins_.note(changes);
    for (const Change& change : changes) {
        if (const auto* created = std::get_if<TaskCreated>(&change.what);
            created != nullptr && created->task.pid == created->task.tid) {
            jit_processes_.erase(created->task.pid);
        }
    }
}

Mapping ImageCatalog::open(const MappingReport& report) {
    const CodeMapped& mapped = report.mapped;
    if (mapped.inode == 0 && mapped.path == vdso_name) {
        return {mapped.start, mapped.end, {}, vdso_image(mapped)};
    }
    std::string name = mapped.path.starts_with('[') ? mapped.path : "anon";
    if (!has_no_file(mapped) && !holds_generated_code(mapped.path)) {
        ImageRef image =
            report.is_from_proc ? listed_file_image(mapped, report.time) : file_image(mapped, report.time);
        if (!image) {
            return pending_mapping(report);
        }
        // Some runtimes keep their code in a memfd or a scratch file.
        if (!image->file || image->file->info().is_elf || is_jitdump_path(mapped.path)) {
            return {mapped.start, mapped.end, mapped.offset, std::move(image)};
        }
        name = image->info.path;
    }
    MappedImage image = anonymous_image(mapped.task.pid, mapped.start, mapped.end, name);
    image.jit_process = name == vsyscall_name ? nullptr : jit_process_of(mapped.task.pid);
    return {mapped.start, mapped.end, {}, share_image(std::move(image))};
}

std::vector<Mapping> ImageCatalog::open_all(const ProcessSnapshot& process, bool lazily) {
    if (process.has_our_view) {
        origins_.note_running(process.pid, process.time);
    }
    // Generated code is named through other mappings than the one that is sampled.
    lazily = lazily && std::ranges::none_of(process.mappings, is_generated_code);
    std::vector<Mapping> mappings;
    mappings.reserve(process.mappings.size());
    for (const CodeMapped& mapped : process.mappings) {
        const MappingReport report{mapped, process.time, true};
        mappings.push_back(lazily && !has_no_file(mapped) ? pending_mapping(report) : open(report));
    }
    return mappings;
}

std::vector<ImageRef> ImageCatalog::earlier_images(const FileKey& key) const {
    FileKey last = key;
    std::get<3>(last) = UINT64_MAX;
    std::vector<ImageRef> images;
    std::for_each(files_.lower_bound(key), files_.upper_bound(last), [&](const auto& entry) {
        if (ImageRef image = entry.second.lock()) {
            images.push_back(std::move(image));
        }
    });
    return images;
}

ImageRef ImageCatalog::file_image(const CodeMapped& mapped, Nanoseconds time) {
    const auto use = [&](const ImageRef& image) {
        image->file->note_mapping({mapped.task, mapped.start, mapped.end});
        return image;
    };
    const std::string path = plain_path(mapped.path);
    FileKey key(mapped.inode, mapped.device, path, 0);
    const std::vector<ImageRef> earlier =
        is_jitdump_path(path) ? std::vector<ImageRef>{} : earlier_images(key);
    for (const ImageRef& known : earlier) {
        if (known->file->info().has_unique_inode && is_current(*known, time)) {
            return use(known);
        }
    }
    std::optional<MappedImage> found =
        threads_->call(CallTarget::file(mapped.device, mapped.inode),
                       [search = FileSearch{mapped, time, origins_.find(mapped.task.pid, time), earlier}] {
                           return find_mapped_file(search);
                       });
    if (!found || !found->file) {
        return found ? share_image(std::move(*found)) : nullptr;
    }
    for (const ImageRef& known : earlier) {
        if (known->info.stamp == found->info.stamp &&
            (known->file->handle() ? is_current(*known, time) : !found->file->handle())) {
            return use(known);
        }
    }
    const ImageRef image = share_image(std::move(*found));
    std::get<3>(key) = image->info.stamp.device;
    files_[key] = image;
    mounts_->add(image->file);
    return use(image);
}

ImageRef ImageCatalog::listed_file_image(const CodeMapped& mapped, Nanoseconds time) {
    ImageRef image = file_image(mapped, time);
    if (!image || !image->file || !image->file->info().is_elf ||
        image->file->info().file_system == FileSystem::plain) {
        return image;
    }
    const std::optional<bool> is_other =
        threads_->call(CallTarget::process(mapped.task.pid),
                       [mapped, image] { return has_other_file_in_memory(mapped, *image->file); });
    if (!is_other) {
        return nullptr;
    }
    return *is_other ? missing_image(mapped, file_was_replaced) : image;
}

ImageRef ImageCatalog::vdso_image(const CodeMapped& mapped) {
    const bool is_64_bit = mapped.start.value > UINT32_MAX;
    ImageRef& known = vdsos_[is_64_bit];
    if (known && known->file) {
        return known;
    }
    const auto copy = [=] { return copy_vdso(mapped, is_64_bit == (sizeof(void*) == 8)); };
    MappedImage image{.info = {.kind = ImageKind::vdso, .path = vdso_name},
                      .file = threads_->call(CallTarget::process(mapped.task.pid), copy).value_or(nullptr)};
    if (image.file) {
        image.info.owner = image.file->info().owner;
    } else {
        image.problem = "its process's memory could not be read";
    }
    return known = share_image(std::move(image));
}

std::shared_ptr<const JitProcess> ImageCatalog::jit_process_of(std::uint32_t pid) {
    std::shared_ptr<const JitProcess> home = jit_processes_[pid].lock();
    if (!home) {
        home = threads_->call(CallTarget::process(pid), [pid] { return find_jit_process(pid); })
                   .value_or(nullptr);
        if (home && (home->lacks_descriptor || !may_keep_open(home->tmp.get(), FileNeed::mapped))) {
            home.reset();  // It is looked for again at the first sample.
        }
        jit_processes_[pid] = home;
    }
    return home;
}

void ImageCatalog::watch_mounts() {
    if (have_mounts_changed()) {
        threads_->call(CallTarget::object(this), [] {
            scan_mounts();
            return true;
        });
    }
}

void ImageCatalog::tidy() {
    watch_wall_clock();
    watch_mounts();
    std::erase_if(jit_processes_, [](const auto& entry) { return entry.second.expired(); });
    std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
}

}  // namespace op
