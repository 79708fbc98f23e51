#include "daemon/track/image_keeper.h"

#include "daemon/track/mapped_file.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/quantity.h"
#include "libop/elf/debug_file.h"
#include "libop/symbols/elf_symbols.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr const char* overwritten = "it was overwritten before it could be copied";

/// A package upgrade replaces the debug file along with the image.
std::string keep_debug_symbols(const ElfFile& elf, const TrackedImage& image, const ImageSink& store) {
    if (elf.find_section(".symtab") != nullptr) {
        return {};
    }
    const DebugSearch search{image.info.path, {"/", fmt::format("/proc/{}/root", image.mapped_by)}};
    const std::unique_ptr<ElfFile> debug_file = find_debug_file(elf, search);
    return debug_file ? store.store_symbols(encode_symbols(read_function_symbols(*debug_file))) : "";
}

void keep_file(const TrackedImage& image, const ImageSink& store, const KeepOptions& options,
               ImageContent& content) {
    const auto intact = [&] { return image.info.kind == ImageKind::vdso || is_unchanged(image); };
    const std::unique_ptr<ElfFile> elf = ElfFile::open(descriptor_path(image.file.get()));
    if (!elf) {  // It may be anybody's data, and has no names to give.
        content.problem = intact() ? "it is not an ELF file" : overwritten;
        return;
    }
    const std::uint64_t size = image.info.stamp.size;
    const std::string hash = size <= most_hashed_size ? hash_file(image.file.get()) : "";
    if (!intact()) {
        content.problem = overwritten;
        return;
    }
    content.hash = hash;
    // The vdso is no file that a report could look for.
    if (!options.copy && image.info.kind != ImageKind::vdso) {
        content.problem = "it was recorded with --no-keep-images";
        return;
    }
    if (size > options.most_size || hash.empty()) {
        content.problem = fmt::format("it is over the {} MiB limit on kept images", options.most_size >> 20U);
    } else if (store.store_file(image.file.get(), hash)) {
        content.kept = true;
    } else {
        content.problem = overwritten;
    }
    if (image.symbol_table.empty()) {
        content.symbols_hash = keep_debug_symbols(*elf, image, store);
    }
}

}  // namespace

KeptImage keep_image(const KeepRequest& request, const ImageSink& store, const KeepOptions& options) {
    const TrackedImage& image = *request.image;
    const auto is_held = [&](const std::string& name) { return store.holds(name); };
    if (image.last_kept && std::ranges::all_of(stored_names(*image.last_kept), is_held)) {
        KeptImage again{*image.last_kept};
        again.image = request.id;
        return again;
    }
    KeptImage content{{.image = request.id, .problem = image.problem}};
    try {
        if (!image.symbol_table.empty()) {
            content.hash = content.symbols_hash = store.store_symbols(image.symbol_table);
        }
        if (image.file) {
            keep_file(image, store, options, content);
        }
        image.last_kept = content;
    } catch (const std::exception& error) {
        content.problem = fmt::format("it could not be kept ({})", error.what());
        content.may_be_retried = true;
        if (content.hash.empty() && !image.file) {  // By this, reports join it with a later copy.
            content.hash = content_hash(image.symbol_table);
        }
    }
    return content;
}

ImageKeeper::ImageKeeper(std::shared_ptr<const ImageSink> store, KeepOptions options)
    : store_(std::move(store)),
      options_(options),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void ImageKeeper::add(KeepRequest request) {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t size = request.image->info.stamp.size + request.image->symbol_table.size();
    by_size_.emplace(size, std::move(request));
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
    std::set<std::string> paths;
    for (const KeepRequest& request : std::exchange(failed_, {})) {
        paths.insert(request.image->info.path);
    }
    return {paths.begin(), paths.end()};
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
        lock.lock();
        note_use(results_.emplace_back(content));
        if (content.may_be_retried) {
            constexpr std::size_t most_held = 8;  // Each holds a descriptor.
            has_failed_ = true;
            failed_.push_front(request);
            failed_.resize(std::min(failed_.size(), most_held));
        }
        busy_ = false;
        changed_.notify_all();
    }
}

}  // namespace op
