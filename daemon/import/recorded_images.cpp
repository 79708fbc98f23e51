#include "daemon/import/recorded_images.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/session/runtimes.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/mman.h>

namespace op {
namespace {

/// Files are stamped by a clock that moves only at the kernel's tick.
constexpr Nanoseconds stamp_error = 10 * millisecond;

bool is_anonymous_memory(std::string_view path) {
    constexpr std::array<std::string_view, 7> prefixes{"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                                       "[heap]", "[stack",    "[anon"};
    return path.empty() || holds_generated_code(path) ||
           std::ranges::any_of(prefixes, [&](std::string_view prefix) { return path.starts_with(prefix); });
}

ImageRef image_without_file(const std::string& path, std::string problem, std::string build_id = {}) {
    const ImageKind kind = path.starts_with('[') ? ImageKind::vdso : ImageKind::file;
    return share_image({.info = {.kind = kind, .path = path, .build_id = std::move(build_id)},
                        .problem = std::move(problem)});
}

/// `path` is the recorded one, and `found_at` this machine's.
ImageRef image_of_file(const ElfFile& elf, const std::string& path, const std::string& found_at) {
    const bool is_held = path.starts_with('[') || may_keep_open(elf.fd(), FileNeed::mapped);
    const auto file =
        std::make_shared<ImageFile>(read_file_info(elf.fd(), found_at), is_held ? elf.fd() : -1);
    constexpr std::size_t max_build_id_size = 64;
    // A copy in a cache belongs to whoever ran perf, and not to whoever made the binary.
    return share_image(
        {.info = {.kind = path.starts_with('[') ? ImageKind::vdso : ImageKind::file,
                  .path = path,
                  .build_id = elf.build_id().substr(0, max_build_id_size),
                  .stamp = file->info().stamp,
                  .owner = found_at == path ? std::optional(file->info().owner) : std::nullopt},
         .file = file});
}

Nanoseconds modified_at(const ElfFile& file) {
    return stamp_of(file.fd()).value_or(FileStamp{}).modified;
}

/// A copy of the one that this process has. Null if it has none.
std::unique_ptr<ElfFile> open_own_vdso() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    UniqueFd copy{memfd_create("vdso", MFD_CLOEXEC)};
    if (header == nullptr || !copy) {
        return nullptr;
    }
    const std::size_t size = header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize;
    write_all(copy.get(), {reinterpret_cast<const char*>(header), size}, "a copy of the vdso");
    return ElfFile::open(std::move(copy));
}

}  // namespace

const std::set<std::string>& RecordedImages::build_ids_of(const std::string& path) const {
    static const std::set<std::string> none;
    const auto found = header_->build_ids.find(path);
    return found != header_->build_ids.end() ? found->second : none;
}

ImageRef RecordedImages::trust(ImageRef image) {
    trusted_.insert(image->identity);
    return image;
}

ImageRef RecordedImages::image_by_build_id(const std::string& path, const std::string& build_id) const {
    if (const BuildIdSearch::Found found = search_->find_binary(build_id, path); found.elf) {
        return image_of_file(*found.elf, path, found.path);
    }
    return image_without_file(
        path,
        fmt::format(
            "opimport found no file with its build ID {} (say where it is with --root or --image-path, "
            "or unpack a 'perf archive' in ~/.debug)",
            to_hex(build_id)),
        build_id);
}

RecordedImages::Match RecordedImages::match_by_table(const std::string& path, const std::string& build_id) {
    Match found{image_by_build_id(path, build_id)};
    // `perf inject --jit` makes a file of each function afterwards, and dates its mapping back.
    const bool may_have_changed = machine_->is_this_one() && !base_name(path).starts_with("jitted-");
    const std::unique_ptr<ElfFile> here = may_have_changed ? open_binary(path) : nullptr;
    if (here && is_same_build_id(build_id, here->build_id()) &&
        modified_at(*here) <= machine_->written_at()) {
        found.since = modified_at(*here);
    }
    return found;
}

bool RecordedImages::is_mapped_inode(const ElfFile& file, const CodeMapped& mapped) const {
    const FileStamp stamp = stamp_of(file.fd()).value_or(FileStamp{});
    if (mapped.inode == 0 || machine_->is_another()) {
        return false;
    }
    const InodeMatch found = match_inode(file.fd(), file_system_of(file.fd(), stamp), stamp, mapped);
    return found == InodeMatch::same || (found == InodeMatch::same_number && machine_->is_this_one());
}

RecordedImages::Match RecordedImages::match(const CodeMapped& mapped) {
    const std::string path = plain_path(mapped.path);
    if (!mapped.build_id.empty()) {
        return {image_by_build_id(path, mapped.build_id)};
    }
    const std::set<std::string>& ids = build_ids_of(mapped.path);
    if (ids.size() == 1 && !survey_->was_replaced(mapped)) {
        return match_by_table(path, *ids.begin());
    }
    const auto open_unless_refuted = [&](const std::string& candidate) {
        std::unique_ptr<ElfFile> file = open_binary(candidate);
        const auto is_its_id = [&](const std::string& id) { return is_same_build_id(id, file->build_id()); };
        return file && (ids.empty() || std::ranges::any_of(ids, is_its_id)) ? std::move(file) : nullptr;
    };
    if (const std::unique_ptr<ElfFile> here = open_unless_refuted(path);
        here && is_mapped_inode(*here, mapped)) {
        return {image_of_file(*here, path, path), modified_at(*here)};
    }
    for (const std::string& candidate :
         search_->trusts_binaries() ? search_->paths_of(path, !ids.empty()) : std::vector<std::string>{}) {
        if (const std::unique_ptr<ElfFile> file = open_unless_refuted(candidate)) {
            return {trust(image_of_file(*file, path, candidate))};
        }
    }
    return {image_without_file(
        path, fmt::format("{} (record with 'perf record --buildid-mmap', or give opimport --trust-binaries)",
                          ids.empty()
                              ? "perf recorded no build ID by which to find or check it"
                              : "several files had that path, and perf's build IDs do not tell them apart"))};
}

ImageRef RecordedImages::file_image(const CodeMapped& mapped, Nanoseconds time) {
    Match& found = matches_[{mapped.path, mapped.build_id, mapped.device, mapped.inode, mapped.generation}];
    if (!found.image) {
        found = match(mapped);
    }
    if (found.since <= machine_->wall_time(time) + stamp_error) {
        return found.image;
    }
    return search_->trusts_binaries()
               ? trust(found.image)
               : image_without_file(
                     found.image->info.path,
                     "its file was written again after it had been mapped (record with 'perf record "
                     "--buildid-mmap', or give opimport --trust-binaries)");
}

ImageRef RecordedImages::vdso_image(const CodeMapped& mapped) {
    // Perf's entry for "[vdso]" is its own, which a 32-bit process on a 64-bit kernel does not have.
    const bool is_low = mapped.start.value <= UINT32_MAX;
    const std::string name = is_low && header_->architecture.ends_with("64") ? "[vdso32]" : mapped.path;
    ImageRef& image = vdsos_[name];
    if (image) {
        return image;
    }
    const std::set<std::string>& ids = build_ids_of(name);
    const std::unique_ptr<ElfFile> own = is_low ? nullptr : open_own_vdso();
    const bool is_same_kernel = machine_->kernel_build_id().empty()
                                    ? machine_->is_this_one() && machine_->has_our_release()
                                    : machine_->has_our_kernel();
    if (own && (ids.empty() ? is_same_kernel : is_same_build_id(*ids.begin(), own->build_id()))) {
        image = image_of_file(*own, mapped.path, "");
    } else if (!ids.empty()) {
        image = image_by_build_id(mapped.path, *ids.begin());
    } else {
        image = image_without_file(mapped.path, "perf recorded no build ID for it");
    }
    return image;
}

Mapping RecordedImages::open(const MappingReport& report) {
    const CodeMapped& mapped = report.mapped;
    if (is_anonymous_memory(mapped.path)) {
        const std::string name = mapped.path.starts_with('[') ? mapped.path : "anon";
        return {mapped.start,
                mapped.end,
                {},
                share_image(anonymous_image(mapped.task.pid, mapped.start, mapped.end, name))};
    }
    if (mapped.path == "[vdso]") {
        return {mapped.start, mapped.end, {}, vdso_image(mapped)};
    }
    if (mapped.path.starts_with('[')) {
        return {
            mapped.start, mapped.end, {}, image_without_file(mapped.path, "it is a page of the kernel's")};
    }
    return {mapped.start, mapped.end, mapped.offset, file_image(mapped, report.time)};
}

}  // namespace op
