#include "daemon/keeper/image_keeper.h"

#include "daemon/images/file_finder.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/quantity.h"
#include "libop/base/text.h"
#include "libop/elf/debug_file.h"
#include "libop/symbols/elf_symbols.h"
#include "libop/symbols/image_symbols.h"

#include <elf.h>
#include <fmt/format.h>
#include <malloc.h>
#include <sys/statvfs.h>

#include <algorithm>

namespace op {
namespace {

constexpr const char* overwritten = "it was overwritten before it could be copied";
constexpr Nanoseconds max_dwarf_time = 2 * second;

/// Whether its file system would soon miss the space, which an open file keeps even after it is deleted.
bool holds_scarce_space(const TrackedImage& image) {
    constexpr std::uint64_t min_copies = 4;
    struct statvfs system{};
    return fstatvfs(image.file.get(), &system) == 0 && (system.f_flag & ST_RDONLY) == 0 &&
           system.f_blocks != 0 && system.f_bavail * system.f_frsize / min_copies < image.info.stamp.size;
}

/// Code first, as ElfFile::address_of() prefers it.
std::vector<LoadedRange> loaded_ranges(const ElfFile& elf) {
    constexpr std::size_t max_ranges = 64;
    std::vector<LoadedRange> ranges;
    for (const bool wants_code : {true, false}) {
        for (const ElfSegment& segment : elf.segments()) {
            if (segment.type == PT_LOAD && ((segment.flags & PF_X) != 0) == wants_code &&
                ranges.size() < max_ranges) {
                ranges.push_back({segment.offset, segment.start, segment.file_size});
            }
        }
    }
    return ranges;
}

/// Keeps one file. What `content` has already, from an attempt that ran out of room, is not done again.
class FileKeeper {
public:
    FileKeeper(const TrackedImage& image, const ImageSink& store, ImageContent& content)
        : image_(&image),
          store_(&store),
          content_(&content),
          elf_(ElfFile::open(descriptor_path(image.file.get()))) {}

    void keep(const KeepOptions& options) {
        if (!elf_) {  // It may be anybody's data, and has no names to give.
            content_->problem = is_intact() ? "it is not an ELF file" : overwritten;
            return;
        }
        // The vdso is no file that a report could look for.
        if (!options.copy && image_->info.kind != ImageKind::vdso) {
            content_->problem = hash() ? "it was recorded with --no-keep-images" : overwritten;
        } else if (image_->info.stamp.size > std::min(options.most_size, most_hashed_size)) {
            keep_without_copy(options);
        } else {
            keep_with_copy();
        }
    }

private:
    [[nodiscard]] bool is_intact() const {
        return image_->info.kind == ImageKind::vdso || is_unchanged(*image_);
    }

    /// False if the file has been overwritten.
    bool hash() {
        // A vmlinux has its table's hash until then.
        const bool is_hashed = !content_->hash.empty() && content_->hash != content_->symbols_hash;
        const bool is_due = !is_hashed && image_->info.stamp.size <= most_hashed_size;
        std::string hash = is_due ? hash_file(image_->file.get()) : "";
        if (!is_intact()) {
            return false;
        }
        if (is_due) {
            content_->hash = std::move(hash);
        }
        return true;
    }

    void keep_with_copy() {
        try {
            content_->kept = hash() && store_->store_file(image_->file.get(), content_->hash);
        } catch (const Error&) {
            keep_function_table();
            keep_debug_symbols();
            throw;
        }
        if (content_->kept) {
            content_->problem.clear();
            keep_debug_symbols();
        } else {
            content_->problem = overwritten;
        }
    }

    void keep_without_copy(const KeepOptions& options) {
        try {
            keep_function_table();  // First, as a large file may be rebuilt before it has been hashed.
        } catch (const Error&) {
            hash();
            throw;
        }
        content_->problem =
            hash() ? fmt::format("it is over the {} MiB limit on kept images", options.most_size / mebibyte)
                   : overwritten;
        keep_debug_symbols();
    }

    [[nodiscard]] DebugSearch debug_search() const {
        return {image_->info.path, {"/", fmt::format("/proc/{}/root", image_->mapped_by)}};
    }

    const std::vector<Symbol>& debug_symbols() {
        if (!debug_symbols_) {
            const std::unique_ptr<ElfFile> debug_file = find_debug_file(*elf_, debug_search());
            return debug_symbols_.emplace(debug_file ? read_function_symbols(*debug_file)
                                                     : std::vector<Symbol>{});
        }
        return *debug_symbols_;
    }

    /// A package upgrade replaces the debug file along with the image.
    void keep_debug_symbols() {
        if (content_->symbols_hash.empty() && elf_->find_section(".symtab") == nullptr &&
            !debug_symbols().empty()) {
            content_->symbols_hash = store_->store_symbols(encode_symbols(debug_symbols()));
        }
    }

    /// The very names that a report would find in the file.
    void keep_function_table() {
        if (!content_->functions_hash.empty() || !image_->symbol_table.empty()) {
            return;
        }
        std::unique_ptr<ElfFile> file = ElfFile::open(descriptor_path(image_->file.get()));
        if (!file) {
            return;
        }
        const bool is_stripped = !elf_->has_dwarf() || elf_->find_section(".symtab") == nullptr;
        ImageSymbols symbols(std::move(file), debug_search(),
                             is_stripped ? debug_symbols() : std::vector<Symbol>{});
        std::span<const Symbol> functions = symbols.functions();
        std::vector<LoadedRange> segments = loaded_ranges(*elf_);
        if (functions.empty() || !is_intact()) {
            return;
        }
        // A rebuild in the meantime costs only what DWARF adds.
        const std::vector<Symbol> with_aliases = symbols.functions_with_aliases(max_dwarf_time);
        if (!with_aliases.empty() && is_intact()) {
            functions = with_aliases;
        }
        content_->functions_hash = store_->store_symbols(encode_symbols(functions));
        content_->segments = std::move(segments);
    }

    const TrackedImage* image_;
    const ImageSink* store_;
    ImageContent* content_;
    std::unique_ptr<ElfFile> elf_;
    std::optional<std::vector<Symbol>> debug_symbols_;
};

}  // namespace

KeptImage keep_image(const KeepRequest& request, const ImageSink& store, const KeepOptions& options) {
    const TrackedImage& image = *request.image;
    const auto is_held = [&](const std::string& name) { return store.holds(name); };
    KeptImage content{{.image = request.id, .problem = image.problem}};
    if (image.last_kept && std::ranges::all_of(stored_names(*image.last_kept), is_held)) {
        content = {*image.last_kept};
        content.image = request.id;
        if (!image.awaits_room) {
            return content;
        }
        content.problem = image.problem;
    }
    try {
        if (!image.symbol_table.empty() && content.symbols_hash.empty()) {
            content.hash = content.symbols_hash = store.store_symbols(image.symbol_table);
        }
        if (image.file) {
            FileKeeper(image, store, content).keep(options);
        }
    } catch (const std::exception& error) {
        const auto* ours = dynamic_cast<const Error*>(&error);
        content.problem = fmt::format("it could not be kept ({})", error.what());
        content.may_be_retried = true;
        content.lacks_disk_space = ours != nullptr && ours->error_number() == ENOSPC;
        if (content.hash.empty() && !image.file) {  // By this, reports join it with a later copy.
            content.hash = content_hash(image.symbol_table);
        }
    }
    image.last_kept = content;
    image.awaits_room = content.may_be_retried;
    return content;
}

ImageKeeper::ImageKeeper(std::shared_ptr<const ImageSink> store, KeepOptions options)
    : store_(std::move(store)),
      options_(options),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void ImageKeeper::add(KeepRequest request) {
    const TrackedImage& image = *request.image;
    // Before all others, even if it is not deleted yet: by then there is no time to copy it.
    const std::uint64_t rank =
        holds_scarce_space(image) ? 0 : image.info.stamp.size + image.symbol_table.size();
    const std::scoped_lock lock(mutex_);
    by_size_.emplace(rank, std::move(request));
    changed_.notify_all();
}

bool ImageKeeper::becomes_idle_within(Nanoseconds time) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::nanoseconds(time),
                             [this] { return by_size_.empty() && !busy_; });
}

void ImageKeeper::wait_until_idle() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return by_size_.empty() && !busy_; });
}

std::vector<ImageContent> ImageKeeper::take_results() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(results_, {});
}

bool ImageKeeper::is_time_to_retry(bool disk_has_room) {
    const Nanoseconds now = monotonic_now();
    if (has_failed_.exchange(false) && !next_retry_) {
        next_retry_ = now + retry_wait_;
    }
    if (!disk_has_room) {
        retry_wait_ = second;
        next_retry_ = next_retry_ ? std::optional(now) : std::nullopt;
        return false;
    }
    if (!next_retry_ || now < *next_retry_) {
        return false;
    }
    next_retry_.reset();
    retry_wait_ = std::min(2 * retry_wait_, 5 * minute);
    return true;
}

bool ImageKeeper::retry_failed() {
    std::unique_lock lock(mutex_);
    const std::deque<KeepRequest> requests = std::exchange(failed_, {});
    lock.unlock();
    std::ranges::for_each(requests, [this](const KeepRequest& request) { add(request); });
    return !requests.empty();
}

std::vector<std::string> ImageKeeper::forget_failed() {
    const std::scoped_lock lock(mutex_);
    failed_.clear();
    std::vector<std::string> with_names;
    std::vector<std::string> without_names;
    for (const auto& [path, has_names] : std::exchange(unkept_, {})) {
        (has_names ? with_names : without_names).push_back(printable(path));
    }
    std::vector<std::string> warnings;
    if (!with_names.empty()) {
        warnings.push_back(
            "there was too little room to copy these images, so their function names are kept, but source "
            "lines and assembly need the original files: " +
            join(with_names, ", "));
    }
    if (!without_names.empty()) {
        warnings.push_back(
            "there was no room to keep these images, so only the original files, if any, can name their "
            "code: " +
            join(without_names, ", "));
    }
    return warnings;
}

void ImageKeeper::note_failure(const KeepRequest& request, const KeptImage& content) {
    constexpr std::size_t max_held = 8;  // Each holds a descriptor.
    constexpr std::size_t max_listed = 16;
    const bool has_names = !content.functions_hash.empty();
    has_failed_ = true;
    if (unkept_.size() < max_listed || unkept_.contains(request.image->info.path)) {
        unkept_[request.image->info.path] = has_names;
    }
    // A file that is held open keeps its disk space even after it is deleted.
    if (!has_names || !(content.lacks_disk_space || holds_scarce_space(*request.image))) {
        failed_.push_front(request);
        failed_.resize(std::min(failed_.size(), max_held));
    }
}

void ImageKeeper::note_use(const ImageContent& content) {
    if (used_) {
        std::ranges::copy(stored_names(content), std::inserter(*used_, used_->end()));
    }
}

void ImageKeeper::watch_use() {
    const std::scoped_lock lock(mutex_);
    used_.emplace();
    std::ranges::for_each(results_, [this](const ImageContent& content) { note_use(content); });
}

void ImageKeeper::remove_unused(const std::vector<std::string>& names,
                                const std::function<void(const std::string&)>& remove) {
    std::unique_lock store_lock(store_mutex_, std::defer_lock);
    if (!names.empty()) {
        store_lock.lock();
    }
    std::unique_lock lock(mutex_);
    const std::set<std::string> used = std::exchange(used_, std::nullopt).value_or(std::set<std::string>{});
    lock.unlock();
    for (const std::string& name : names) {
        if (!used.contains(name)) {
            remove(name);
        }
    }
}

void ImageKeeper::run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !by_size_.empty(); }) && !stop.stop_requested()) {
        const KeepRequest request = std::move(by_size_.extract(by_size_.begin()).mapped());
        busy_ = true;
        lock.unlock();
        const std::scoped_lock store_lock(store_mutex_);
        const KeptImage content = keep_image(request, *store_, options_);
        if (!content.functions_hash.empty()) {
            malloc_trim(0);  // A large program's symbols take more memory than all the rest.
        }
        lock.lock();
        note_use(results_.emplace_back(content));
        if (content.may_be_retried) {
            note_failure(request, content);
        } else {
            unkept_.erase(request.image->info.path);
        }
        busy_ = false;
        changed_.notify_all();
    }
}

}  // namespace op
